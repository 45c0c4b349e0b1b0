-- Format 2 has sessions, and leases that allow for sleep. A store of format 1 may have the sessions' tables already.

ALTER TABLE leases ADD COLUMN uptime TEXT;

-- `details` is the whole session, as JSON. The other columns repeat what it is looked up by.
CREATE TABLE IF NOT EXISTS sessions (
    name     TEXT PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    liveness TEXT NOT NULL,
    machine  TEXT NOT NULL,
    boot     TEXT NOT NULL,
    seen     INTEGER NOT NULL,
    details  TEXT NOT NULL
) STRICT;
CREATE INDEX IF NOT EXISTS sessions_by_liveness ON sessions (liveness);

CREATE TABLE IF NOT EXISTS session_claims (
    task    INTEGER PRIMARY KEY,
    since   INTEGER NOT NULL,
    session TEXT NOT NULL,
    owns    INTEGER NOT NULL
) STRICT;
