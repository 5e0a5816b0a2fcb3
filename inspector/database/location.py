"""Opens the app's database from a path or a URL."""

from inspector.core.errors import InspectorError
from inspector.database.connection import Database
from inspector.database.sqlite import SqliteDatabase
from inspector.paths import user_path
from inspector.stores.sqlite import NO_POSTGRES, is_postgres


def open_database(location: str) -> Database:
    if not is_postgres(location):
        if "://" in location:
            raise InspectorError("The database is the path of a SQLite file, or a URL that starts with postgresql://.")
        return SqliteDatabase(user_path(location))
    try:
        from inspector.database.postgres import PostgresDatabase
    except ImportError:
        raise InspectorError(NO_POSTGRES) from None
    return PostgresDatabase(location)
