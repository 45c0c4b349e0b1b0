-- Part of the step to format 4. `claimants` had the task that each name claimed last: in each work tree, and in each
-- session. Those come after the name's other claims.

UPDATE claims SET turn = 2 WHERE EXISTS
    (SELECT 1 FROM claimants WHERE claimants.name = claims.name AND claimants.task = claims.task
     AND claimants.place = claims.place);

-- A claim that has ended has no holder to be about, so its `since` only has to be unique.
INSERT INTO claims (task, since, name, is_current, place, turn, is_assigned, renewed)
SELECT task, -row_number() OVER (ORDER BY name, place), name, 0, place, 2, 0, 0 FROM claimants
WHERE place NOT LIKE 'session %' AND NOT EXISTS
    (SELECT 1 FROM claims WHERE claims.name = claimants.name AND claims.task = claimants.task
     AND claims.place = claimants.place);

INSERT INTO claims (task, since, name, is_current, place, turn, is_assigned, renewed, session, tie)
SELECT task, row_number() OVER (ORDER BY name, place), name, 0, place, 3, 0, 0, substr(place, 9), 'owns' FROM claimants
WHERE place LIKE 'session %';
