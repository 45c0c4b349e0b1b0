-- The current format. Each `to_N.sql` is the step to format N from the one before. All are written for SQLite, and the
-- PostgreSQL driver maps the types.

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

-- The current state. Replaying the log rebuilds every table in this group.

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

-- The tasks that have each of `TaskIndexRow::marks`.
CREATE TABLE marks (name TEXT NOT NULL, task INTEGER NOT NULL, PRIMARY KEY (name, task)) STRICT, WITHOUT ROWID;

-- When each closed task was closed, which follows from its whole history.
CREATE TABLE closings (task INTEGER PRIMARY KEY, at INTEGER NOT NULL) STRICT;
CREATE INDEX closings_by_time ON closings (at, task);

-- What `search` compares, as of a position in the log that `meta` has. `id` is the `rowid` in `search_grams`, a table
-- that each engine makes in its own way.
CREATE TABLE search_texts (
    id    INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,
    name  TEXT NOT NULL,
    value BLOB NOT NULL,
    UNIQUE (scope, name)
) STRICT;

CREATE TABLE tallies (name TEXT PRIMARY KEY, total INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- Where each outstanding task stands. A time is in milliseconds.
-- `status` is as views show it once `deferred_until` has passed. `lease` is null for a task that is not claimed, and
-- otherwise the seconds that its holder asked for, or 0. The last four columns are its `Standing`.
CREATE TABLE queue (
    number         INTEGER PRIMARY KEY,
    status         TEXT NOT NULL,
    deferred_until INTEGER,
    ready_from     INTEGER,
    lease          INTEGER,
    is_watched     INTEGER NOT NULL,
    priority       INTEGER NOT NULL,
    is_unsequenced INTEGER NOT NULL,
    sequence       INTEGER NOT NULL,
    minutes        INTEGER,
    is_waiting     INTEGER NOT NULL,
    paused_until   INTEGER,
    children_wait  INTEGER,
    children_pause INTEGER
) STRICT;
CREATE INDEX queue_in_order ON queue (priority, is_unsequenced, sequence, number, ready_from)
    WHERE ready_from IS NOT NULL AND lease IS NULL;
CREATE INDEX queue_by_start ON queue (ready_from) WHERE ready_from > 0 AND lease IS NULL;
CREATE INDEX queue_by_deferral ON queue (deferred_until) WHERE deferred_until IS NOT NULL;
CREATE INDEX queue_watched ON queue (number) WHERE is_watched = 1;

-- One row: the sums of `queue`. `revision` changes with any task's index row.
CREATE TABLE queue_totals (
    id          INTEGER PRIMARY KEY,
    revision    INTEGER NOT NULL,
    open        INTEGER NOT NULL,
    in_progress INTEGER NOT NULL,
    waiting     INTEGER NOT NULL,
    blocked     INTEGER NOT NULL,
    paused      INTEGER NOT NULL,
    ready       INTEGER NOT NULL,
    minutes     INTEGER NOT NULL,
    unestimated INTEGER NOT NULL
) STRICT;
INSERT INTO queue_totals VALUES (1, 0, 0, 0, 0, 0, 0, 0, 0, 0);

-- Local: never logged, exported or synced.

-- One row for each claim that this store has granted. `task`, `since` and `name` say which holder in the log it is
-- about, and `is_current` whether the task has that holder now. `turn` orders the claims that were made under one name.
-- `uptime` is the renewing machine's, as JSON.
CREATE TABLE claims (
    task        INTEGER NOT NULL,
    since       INTEGER NOT NULL,
    name        TEXT NOT NULL,
    is_current  INTEGER NOT NULL,
    place       TEXT NOT NULL,
    turn        INTEGER NOT NULL,
    is_assigned INTEGER NOT NULL,
    renewed     INTEGER NOT NULL,
    uptime      TEXT,
    session     TEXT,
    tie         TEXT,
    PRIMARY KEY (task, since, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX claims_current ON claims (task) WHERE is_current = 1;
CREATE INDEX claims_by_name ON claims (name, turn);

-- `details` is the whole session, as JSON. The other columns repeat what it is looked up by.
CREATE TABLE sessions (
    name     TEXT PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    liveness TEXT NOT NULL,
    machine  TEXT NOT NULL,
    boot     TEXT NOT NULL,
    seen     INTEGER NOT NULL,
    details  TEXT NOT NULL
) STRICT;
CREATE INDEX sessions_by_liveness ON sessions (liveness);

-- Each session that has been tied to a claim on a task, so that its trail can be found. The trail knows the task by
-- `first_number`, which a renumbering leaves as it is.
CREATE TABLE holdings (
    task         INTEGER NOT NULL,
    session      TEXT NOT NULL,
    since        INTEGER NOT NULL,
    first_number INTEGER NOT NULL,
    PRIMARY KEY (task, session)
) STRICT, WITHOUT ROWID;
CREATE INDEX holdings_by_session ON holdings (session);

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
