-- Format 4 has one row for each claim. `upgrade.rs` fills it from the three tables that it replaces.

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

CREATE TABLE holdings (
    task         INTEGER NOT NULL,
    session      TEXT NOT NULL,
    since        INTEGER NOT NULL,
    first_number INTEGER NOT NULL,
    PRIMARY KEY (task, session)
) STRICT, WITHOUT ROWID;
CREATE INDEX holdings_by_session ON holdings (session);

CREATE TABLE marks (name TEXT NOT NULL, task INTEGER NOT NULL, PRIMARY KEY (name, task)) STRICT, WITHOUT ROWID;

CREATE TABLE closings (task INTEGER PRIMARY KEY, at INTEGER NOT NULL) STRICT;
CREATE INDEX closings_by_time ON closings (at, task);

CREATE TABLE search_texts (
    id    INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,
    name  TEXT NOT NULL,
    value BLOB NOT NULL,
    UNIQUE (scope, name)
) STRICT;

DELETE FROM meta WHERE name IN ('index', 'sessions');
