-- Format 3 keeps where each outstanding task stands.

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
