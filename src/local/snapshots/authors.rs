//! Whose calls have changed a file, or have moved `HEAD`.

use rusqlite::{Row, params};

use super::database::{Snapshots, json_in};
use crate::model::time::Time;
use crate::model::work::{Stamp, WorkPath};
use crate::model::{Result, TaskId};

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
