//! Whose calls have changed a file, or have moved `HEAD`.

use rusqlite::{Row, params};

use super::database::{Snapshots, json_in};
use crate::model::time::Time;
use crate::model::work::{Stamp, WorkPath};
use crate::model::{Result, TaskId};

/// Each file that a call has changed. One that the same call also committed is only in that commit.
const CHANGES: &str = r#"WITH changes AS NOT MATERIALIZED (
    SELECT id, snapshots.tree, at, session, call_tasks, path
    FROM snapshots JOIN versions ON versions.tree = snapshots.tree AND first = id WHERE author IS NOT NULL
    UNION ALL
    SELECT id, tree, at, session, call_tasks, path
    FROM snapshots JOIN objects ON commit_id = revision WHERE kind = 'blob' AND moment = '"after_call"'
        AND NOT EXISTS (SELECT 1 FROM snapshots AS other WHERE other.revision = snapshots.revision AND other.id < snapshots.id))"#;

/// A session, with the tasks that it held before or after a call.
#[derive(Clone, PartialEq)]
pub struct CallMaker {
    pub session: String,
    pub tasks: Vec<TaskId>,
}

pub struct SeenVersion {
    pub path: WorkPath,
    /// `None` if it was between calls, or the store did not say whose call it was.
    pub by: Option<CallMaker>,
    /// The session whose hook found it changed since its last look, with no call of its own having ended.
    pub found_by: Option<String>,
    /// What `stat` gave. `None` for a deletion.
    pub stat: Option<String>,
    pub is_latest: bool,
}

pub struct HeadMove {
    pub from: Option<String>,
    pub to: String,
    pub by: Option<CallMaker>,
}

/// A file that two sessions have changed for different tasks, as the other one did it.
pub struct Overlap {
    pub path: WorkPath,
    pub tree: String,
    pub by: CallMaker,
}

fn maker_in(row: &Row) -> rusqlite::Result<Option<CallMaker>> {
    let session: Option<String> = row.get("session")?;
    match session {
        Some(session) if row.get("is_in_call")? => {
            Ok(Some(CallMaker { session, tasks: json_in(row, "call_tasks")? }))
        }
        _ => Ok(None),
    }
}

impl Snapshots {
    /// Each version that a work tree has got since then.
    pub fn changes_in(&self, tree: &str, since: Time) -> Result<Vec<SeenVersion>> {
        let sql = "SELECT path, stamp, session, call_tasks, author IS NOT NULL AS is_in_call,
                iif(author IS NULL AND since >= ?2 AND since < at, session, NULL) AS found_by,
                until > (SELECT max(id) FROM snapshots WHERE tree = ?1) AS is_latest
            FROM versions JOIN snapshots ON id = first WHERE versions.tree = ?1 AND at >= ?2";
        self.all(sql, params![tree, since.0], |row| {
            let stamp: Option<Stamp> = json_in(row, "stamp")?;
            Ok(SeenVersion {
                path: WorkPath(row.get("path")?),
                by: maker_in(row)?,
                found_by: row.get("found_by")?,
                stat: stamp.map(|stamp| stamp.stat),
                is_latest: row.get("is_latest")?,
            })
        })
    }

    /// The work trees in which a call of this session has changed a file since then.
    pub fn trees_changed_by(&self, session: &str, since: Time) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT snapshots.tree FROM snapshots JOIN versions ON id = first
            WHERE session = ? AND at >= ? AND author IS NOT NULL";
        self.all(sql, params![session, since.0], |row| row.get(0))
    }

    /// Of the files that a session's call changed, those that other sessions' calls have changed since `since`.
    pub fn overlaps(&self, session: &str, at: Time, since: Time) -> Result<Vec<Overlap>> {
        const MAX_PATHS: usize = 200;
        let own_call =
            "SELECT id, call_tasks FROM snapshots WHERE replaced IS NULL AND session = ? AND at = ?";
        let calls: Vec<(i64, Vec<TaskId>)> =
            self.all(own_call, params![session, at.0], |row| Ok((row.get(0)?, json_in(row, "call_tasks")?)))?;
        let mut overlaps: Vec<Overlap> = Vec::new();
        for (id, own_tasks) in calls {
            let own_paths =
                format!("{CHANGES} SELECT DISTINCT path FROM changes WHERE id = ?1 LIMIT {MAX_PATHS}");
            for path in self.all(&own_paths, params![id], |row| Ok(WorkPath(row.get(0)?)))? {
                let others = format!(
                    "{CHANGES} SELECT DISTINCT tree, session, call_tasks FROM changes WHERE path = ?1 AND at >= ?2 AND session <> ?3"
                );
                overlaps.extend(self.all(&others, params![path.0, since.0, session], |row| {
                    let by = CallMaker { session: row.get("session")?, tasks: json_in(row, "call_tasks")? };
                    Ok(Overlap { path: path.clone(), tree: row.get("tree")?, by })
                })?);
            }
            overlaps.retain(|other| {
                !other.by.tasks.is_empty() && !other.by.tasks.iter().any(|task| own_tasks.contains(task))
            });
        }
        Ok(overlaps)
    }

    /// Each file that a call has changed since then, with the tasks that the call was for.
    pub fn files_of_tasks(&self, since: Time) -> Result<Vec<(WorkPath, Vec<TaskId>)>> {
        const MAX_ROWS: usize = 20_000;
        let sql =
            format!("{CHANGES} SELECT DISTINCT path, call_tasks FROM changes WHERE at >= ? LIMIT {MAX_ROWS}");
        self.all(&sql, params![since.0], |row| Ok((WorkPath(row.get("path")?), json_in(row, "call_tasks")?)))
    }

    /// In any work tree, the earliest first.
    pub fn head_moves(&self) -> Result<Vec<HeadMove>> {
        let sql = r#"SELECT * FROM (
                SELECT id, revision, lag(revision) OVER turns AS earlier, session, call_tasks,
                    moment = '"after_call"' AND lag(id) OVER turns IS NOT NULL AS is_in_call
                FROM snapshots WINDOW turns AS (PARTITION BY tree ORDER BY id))
            WHERE revision IS NOT NULL AND revision IS NOT earlier ORDER BY id"#;
        self.all(sql, [], |row| {
            Ok(HeadMove { from: row.get("earlier")?, to: row.get("revision")?, by: maker_in(row)? })
        })
    }
}
