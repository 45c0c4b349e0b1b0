-- The current format; schema.rs has the steps from older ones. Written for SQLite; the PostgreSQL driver
-- maps the types. Tables and columns keep their released names.

CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- The log: the only source of truth.

CREATE TABLE commits (
    seq      INTEGER PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    origin   TEXT NOT NULL,
    at       INTEGER NOT NULL,
    actor    TEXT NOT NULL,
    host     TEXT NOT NULL,
    tree     TEXT NOT NULL,
    branch   TEXT,
    revision TEXT,
    verb     TEXT NOT NULL,
    subject  TEXT NOT NULL,
    undoes   TEXT NOT NULL
) STRICT;

-- A commit's changes have consecutive positions, and `position / 2^24` is its seq. That avoids an index, and
-- so one page write in every save.
CREATE TABLE changes (
    position INTEGER PRIMARY KEY,
    scope    TEXT NOT NULL,
    name     TEXT NOT NULL,
    edit     TEXT NOT NULL,
    seen     TEXT NOT NULL,
    value    BLOB
) STRICT;
CREATE INDEX changes_by_cell ON changes (scope, name, position);

-- The current state. Replaying the log rebuilds every table in this group. queue.sql has two more.

-- The stored values. Each is its pieces in order of `start`, so an append never rewrites what came before.
CREATE TABLE cells (
    scope TEXT NOT NULL,
    name  TEXT NOT NULL,
    start INTEGER NOT NULL,
    seq   INTEGER NOT NULL,
    at    INTEGER NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (scope, name, start)
) STRICT;

-- Values that a merge left with several latest commits.
CREATE TABLE forks (
    scope TEXT NOT NULL,
    name  TEXT NOT NULL,
    heads TEXT NOT NULL,
    PRIMARY KEY (scope, name)
) STRICT, WITHOUT ROWID;

-- `card` is the task's index row, as JSON. A row stays when its task's creation is undone, so the number is
-- never used again.
CREATE TABLE tasks (number INTEGER PRIMARY KEY, stage TEXT NOT NULL, alias TEXT, card TEXT NOT NULL) STRICT;
CREATE INDEX tasks_by_stage ON tasks (stage, number);
CREATE INDEX tasks_by_alias ON tasks (alias) WHERE alias IS NOT NULL;

CREATE TABLE links (
    target INTEGER NOT NULL,
    kind   TEXT NOT NULL,
    source INTEGER NOT NULL,
    PRIMARY KEY (target, kind, source)
) STRICT, WITHOUT ROWID;

CREATE TABLE tallies (name TEXT PRIMARY KEY, total INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- Local: never logged, exported or synced. sessions.sql has two more tables of this group.

-- `uptime` is the renewing machine's, as JSON.
CREATE TABLE leases (task INTEGER PRIMARY KEY, renewed INTEGER NOT NULL, uptime TEXT) STRICT;

CREATE TABLE claimants (
    name  TEXT NOT NULL,
    place TEXT NOT NULL,
    task  INTEGER NOT NULL,
    PRIMARY KEY (name, place)
) STRICT, WITHOUT ROWID;

CREATE TABLE scratch (
    folder TEXT NOT NULL,
    name   TEXT NOT NULL,
    at     INTEGER NOT NULL,
    value  BLOB NOT NULL,
    PRIMARY KEY (folder, name)
) STRICT;

CREATE TABLE problems (
    id      INTEGER PRIMARY KEY,
    at      INTEGER NOT NULL,
    task    INTEGER,
    path    TEXT NOT NULL,
    outcome TEXT NOT NULL,
    cause   TEXT NOT NULL,
    fix     TEXT NOT NULL,
    draft   BLOB
) STRICT;
CREATE INDEX problems_by_task ON problems (task, id);
CREATE INDEX problems_by_path ON problems (path, id);
