"""The stored format. A change to it needs a migration."""

import sqlite3

from wikkg_runtime.storage.formats import Format


def _add_language(db: sqlite3.Connection) -> None:
    db.execute("ALTER TABLE encodings ADD COLUMN language TEXT NOT NULL DEFAULT ''")


# How a document was read. They stand apart so that reading them never pages through its text.
_READINGS = """CREATE TABLE IF NOT EXISTS readings (
    document INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE,
    reading TEXT NOT NULL,  -- JSON
    blocks BLOB NOT NULL    -- a wikkg.v1.Document that has nothing else
)"""
_ORIGINALS = """CREATE TABLE IF NOT EXISTS originals (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    piece INTEGER NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (document, piece)
)"""


def _add_readings(db: sqlite3.Connection) -> None:
    db.execute(_READINGS)
    db.execute(_ORIGINALS)


# In a collection that has models, each passage is in one of the first two tables.
_FILLING = [
    """CREATE TABLE IF NOT EXISTS unencoded (
        passage INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE,
        encoding INTEGER NOT NULL,
        digest BLOB NOT NULL  -- of what the models read
    )""",
    """CREATE TABLE IF NOT EXISTS encoded (
        key INTEGER PRIMARY KEY AUTOINCREMENT,
        passage INTEGER NOT NULL UNIQUE REFERENCES passages ON DELETE CASCADE,
        encoding INTEGER NOT NULL,
        digest BLOB
    )""",
    *(
        f"CREATE INDEX IF NOT EXISTS {table}_by_{column} ON {table} ({column})"
        for table in ("unencoded", "encoded")
        for column in ("encoding", "digest")
    ),
    # The index's files. Each has a range of the keys of `passages` or of `encoded`, and is spoilt
    # once a row in that range has gone. They can always be made again.
    """CREATE TABLE IF NOT EXISTS segments (
        file TEXT PRIMARY KEY,
        encoding INTEGER NOT NULL REFERENCES encodings ON DELETE CASCADE,
        kind TEXT NOT NULL,
        source TEXT NOT NULL,
        first INTEGER NOT NULL,
        last INTEGER NOT NULL,
        layout TEXT NOT NULL,  -- JSON
        spoilt INTEGER NOT NULL DEFAULT 0
    )""",
    *(
        f"""CREATE TRIGGER IF NOT EXISTS {table}_spoil AFTER DELETE ON {table} BEGIN
            UPDATE segments SET spoilt = 1 WHERE encoding = old.encoding AND source = '{table}'
            AND old.key BETWEEN first AND last AND NOT spoilt;
        END"""
        for table in ("passages", "encoded")
    ),
]


def _add_filling(db: sqlite3.Connection) -> None:
    for statement in _FILLING:
        db.execute(statement)
    db.execute(
        """INSERT INTO encoded (passage, encoding) SELECT p.key, encoding
           FROM passages p CROSS JOIN encodings e ON e.key = encoding
           WHERE (e.dense, e.sparse) != ('none', 'none') ORDER BY p.key"""
    )


FORMAT = Format([_add_language, _add_readings, _add_filling])

# AUTOINCREMENT never reuses a key, so a key that the index has seen always means the same row.
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS collections (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    description TEXT NOT NULL,
    generation INTEGER NOT NULL DEFAULT 0  -- goes up when its live passages or index change
);
-- A collection has one live encoding and, during a reindex, one that is being staged.
CREATE TABLE IF NOT EXISTS encodings (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    live INTEGER NOT NULL,
    dense TEXT NOT NULL,
    sparse TEXT NOT NULL,
    language TEXT NOT NULL DEFAULT '',
    UNIQUE (collection, live)
);
CREATE TABLE IF NOT EXISTS documents (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    id TEXT NOT NULL,
    origin TEXT NOT NULL,
    digest BLOB NOT NULL,
    title TEXT NOT NULL,
    metadata TEXT NOT NULL,  -- JSON
    text TEXT NOT NULL,      -- last, so that reading the other columns never pages through it
    UNIQUE (collection, id)
);
{_READINGS};
{_ORIGINALS};
-- Metadata, flattened for filters.
CREATE TABLE IF NOT EXISTS attributes (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    collection INTEGER NOT NULL,
    name TEXT NOT NULL,
    text TEXT NOT NULL,
    number REAL,
    PRIMARY KEY (collection, name, text, document)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS attributes_by_document ON attributes (document);
-- What the index is built from.
CREATE TABLE IF NOT EXISTS passages (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    encoding INTEGER NOT NULL REFERENCES encodings ON DELETE CASCADE,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    terms BLOB NOT NULL,
    pooled BLOB,
    sparse BLOB,
    UNIQUE (document, encoding, ordinal)
);
CREATE INDEX IF NOT EXISTS passages_by_encoding ON passages (encoding);
-- What is read only for candidates and hits.
CREATE TABLE IF NOT EXISTS contents (
    passage INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE,
    message BLOB NOT NULL,  -- a wikkg.v1.Passage
    token_vectors BLOB
);
-- The acronyms in a passage that its document defines: a row under each side's name key.
CREATE TABLE IF NOT EXISTS acronyms (
    passage INTEGER NOT NULL REFERENCES passages ON DELETE CASCADE,
    encoding INTEGER NOT NULL,
    name TEXT NOT NULL,
    short TEXT NOT NULL,
    long TEXT NOT NULL,
    PRIMARY KEY (passage, name, short)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS acronyms_by_name ON acronyms (encoding, name);
{";".join(_FILLING)};
"""
