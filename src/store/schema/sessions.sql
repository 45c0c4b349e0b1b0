-- Older releases ignore these tables, so a store of format 1 gets them at its first hook, with no upgrade.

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

-- A row is about the claim made at `since`, and means nothing once its task has another. With `owns` 0 the
-- session only keeps the lease alive.
CREATE TABLE IF NOT EXISTS session_claims (
    task    INTEGER PRIMARY KEY,
    since   INTEGER NOT NULL,
    session TEXT NOT NULL,
    owns    INTEGER NOT NULL
) STRICT;
