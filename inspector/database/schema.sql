-- Our own tables, format 4. Plain enough for SQLite and Postgres alike. See docs/architecture.md before changing one.
CREATE TABLE IF NOT EXISTS inspector_format (version INTEGER PRIMARY KEY);

CREATE TABLE IF NOT EXISTS inspector_calls (
    thread_id TEXT NOT NULL,
    id TEXT NOT NULL,
    position INTEGER NOT NULL,
    base_id TEXT,
    input TEXT NOT NULL,
    node TEXT NOT NULL,
    checkpoint_id TEXT NOT NULL,
    namespace TEXT NOT NULL,
    started TEXT NOT NULL,
    model TEXT NOT NULL,
    tools TEXT,
    settings TEXT,
    output TEXT,
    input_tokens INTEGER,
    output_tokens INTEGER,
    seconds DOUBLE PRECISION,
    finish_reason TEXT,
    error TEXT,
    cached_tokens INTEGER,
    details TEXT,
    PRIMARY KEY (thread_id, id)
);

CREATE TABLE IF NOT EXISTS inspector_texts (
    thread_id TEXT NOT NULL,
    digest TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (thread_id, digest)
);

-- Each node's latest input, for the next one to be written against.
CREATE TABLE IF NOT EXISTS inspector_last_inputs (
    thread_id TEXT NOT NULL,
    node TEXT NOT NULL,
    call_id TEXT NOT NULL,
    position INTEGER NOT NULL,
    digests TEXT NOT NULL,
    PRIMARY KEY (thread_id, node)
);

CREATE TABLE IF NOT EXISTS inspector_threads (
    thread_id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    title TEXT NOT NULL,
    kind TEXT NOT NULL,
    family TEXT NOT NULL,
    recipe TEXT NOT NULL,
    share TEXT NOT NULL,
    scenario TEXT NOT NULL,
    settings TEXT NOT NULL,
    counter TEXT NOT NULL,
    updated TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS inspector_threads_by_owner ON inspector_threads (owner);

CREATE TABLE IF NOT EXISTS inspector_notes (
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (owner, name)
);

CREATE TABLE IF NOT EXISTS inspector_host_calls (day TEXT PRIMARY KEY, calls INTEGER NOT NULL)
