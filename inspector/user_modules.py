"""Finds an object in a user's own code: `FILE.py:NAME`, `package.module:NAME`, or a graph in `langgraph.json`.

Only the command line and the Python API come here. The browser can never name code.
"""

import importlib
import importlib.util
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from inspector.core.errors import InspectorError
from inspector.core.secrets import redact
from inspector.paths import user_path

_PROJECT_FILES = ("langgraph.json", "pyproject.toml")
_PACKAGE_NAMES = {"dotenv": "python-dotenv", "yaml": "pyyaml", "sklearn": "scikit-learn", "bs4": "beautifulsoup4"}


def load_object(spec: str, folder: Path = Path()) -> Any:
    """A relative file name starts from `folder`."""
    place, _, name = spec.rpartition(":")
    is_module = not place.endswith(".py") and all(part.isidentifier() for part in place.split("."))
    if not name.isidentifier() or not (is_module or place.endswith(".py")):
        raise InspectorError(f"Write {spec} as FILE.py:NAME or package.module:NAME, where NAME is defined there.")
    with explained_import(place):
        if is_module:
            _add_to_path(folder.resolve())
            module = importlib.import_module(place)
        else:
            module = _module_in_file((folder / user_path(place)).resolve())
    if not hasattr(module, name):
        raise InspectorError(f"{place} defines no {name!r}.")
    return getattr(module, name)


def load_from_project(file: Path, name: str) -> tuple[str, Any]:
    """Follows a langgraph.json: its env file, its local dependencies, then the graph. Gives the graph's name too."""
    try:
        project = json.loads(file.read_bytes())
        graphs, env = dict(project["graphs"]), project.get("env") or {}
    except OSError as error:
        raise InspectorError(f"{file} cannot be read: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError) as error:
        raise InspectorError(f'{file} must be JSON with a "graphs" object ({describe(error)}).') from None
    name = name or (next(iter(graphs)) if len(graphs) == 1 else "")
    if name not in graphs:
        raise InspectorError(f"Name one of the graphs in {file} as {file}:NAME. It has: {', '.join(graphs) or 'none'}.")
    if isinstance(env, str):
        from dotenv import dotenv_values

        env = dotenv_values(file.parent / env, encoding="utf-8-sig")
    for key, value in env.items():
        if value:
            os.environ.setdefault(key, str(value))
    for dependency in project.get("dependencies", ()):
        if (folder := file.parent / str(dependency)).is_dir():
            _add_to_path(folder.resolve())
    entry = graphs[name]
    return name, load_object(str(entry.get("path") if isinstance(entry, dict) else entry), file.parent)


@contextmanager
def explained_import(what: str) -> Iterator[None]:
    try:
        yield
    except InspectorError:
        raise
    except Exception as error:
        raise InspectorError(f"{what} failed to load: {describe(error)}") from None


def describe(error: Exception) -> str:
    """An error from a user's code, without keys. A missing package comes with the command that installs it."""
    if isinstance(error, ModuleNotFoundError) and error.name and error.name.partition(".")[0] not in sys.modules:
        package = _PACKAGE_NAMES.get(error.name, error.name.replace("_", "-"))
        return (
            f"it imports {error.name}, which is missing. If that is a package, install it here: pip install {package}"
        )
    return redact(f"{type(error).__name__}: {error}")


def _add_to_path(folder: Path) -> None:
    for each in (folder / "src", folder):
        if each.is_dir() and str(each) not in sys.path:
            sys.path.append(str(each))


@cache
def _module_in_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InspectorError(f"{path} does not exist. Check the path.")
    project = next((each for each in path.parents if any((each / name).exists() for name in _PROJECT_FILES)), None)
    root = _import_root(path, project)
    for folder in filter(None, (root, project, path.parent)):
        _add_to_path(folder)
    name = ".".join(path.with_suffix("").relative_to(root).parts).removesuffix(".__init__")
    top = (
        importlib.util.find_spec(name.partition(".")[0])
        if root != path.parent and name.replace(".", "").isidentifier()
        else None
    )
    if top and any(Path(folder).parent == root for folder in top.submodule_search_locations or ()):
        return importlib.import_module(name)  # as a part of its package, so that relative imports work
    spec = importlib.util.spec_from_file_location(f"user_{path.stem}" if path.stem in sys.modules else path.stem, path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import_root(path: Path, project: Path | None) -> Path:
    """The folder above the file's outermost package."""
    if project and project / "src" in path.parents:
        return project / "src"
    root = path.parent
    while (root / "__init__.py").exists():
        root = root.parent
    return project if project and root == path.parent else root
