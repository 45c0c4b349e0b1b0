-- The snapshots of one repository's work trees. Times are milliseconds, and lists are JSON.

CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tree TEXT NOT NULL,
    at INTEGER NOT NULL,
    since INTEGER NOT NULL,
    -- When the next snapshot of its work tree was taken.
    replaced INTEGER,
    moment TEXT NOT NULL,
    session TEXT,
    tasks TEXT NOT NULL,
    call TEXT,
    call_tasks TEXT NOT NULL,
    branch TEXT,
    revision TEXT,
    left_out TEXT NOT NULL,
    submodules BLOB NOT NULL
) STRICT;
CREATE INDEX snapshots_by_tree ON snapshots (tree, id);
CREATE INDEX last_snapshots ON snapshots (tree) WHERE replaced IS NULL;

-- A version is in each snapshot of its work tree from `first`, up to but not in `until`. So a snapshot costs a row
-- only for each file that has changed.
CREATE TABLE versions (
    tree TEXT NOT NULL,
    path BLOB NOT NULL,
    first INTEGER NOT NULL,
    until INTEGER NOT NULL,
    -- These three are null for a deletion.
    mode INTEGER,
    hash BLOB,
    size INTEGER,
    base TEXT NOT NULL,
    stamp TEXT NOT NULL,
    author TEXT
) STRICT;
CREATE INDEX versions_by_end ON versions (tree, until, path);
CREATE INDEX versions_by_path ON versions (path, tree);

CREATE TABLE contents (hash BLOB NOT NULL UNIQUE, bytes BLOB NOT NULL) STRICT;

-- The commits that a revision had to itself, when it was first checked out.
CREATE TABLE histories (revision TEXT PRIMARY KEY, commits TEXT NOT NULL) STRICT;

-- Each of those commits, and the git objects that it adds.
CREATE TABLE commits (id TEXT PRIMARY KEY) STRICT;
CREATE TABLE objects (commit_id TEXT NOT NULL, kind TEXT NOT NULL, path BLOB NOT NULL, hash BLOB NOT NULL) STRICT;
CREATE INDEX objects_by_commit ON objects (commit_id);

-- Paths are separated by NUL.
CREATE TABLE losses (
    snapshot INTEGER NOT NULL,
    noticed INTEGER NOT NULL,
    at INTEGER NOT NULL,
    call TEXT,
    paths BLOB NOT NULL,
    deleted_too BLOB NOT NULL,
    shelter TEXT
) STRICT;
CREATE INDEX sheltered_work ON losses (shelter) WHERE shelter IS NOT NULL;

PRAGMA user_version = 1;
