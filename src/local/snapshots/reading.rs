//! Finding snapshots, and reading their files.

use rusqlite::{Row, params};

use super::database::{Snapshots, json_in, paths_in};
use crate::model::caller::Checkout;
use crate::model::time::Time;
use crate::model::work::{
    ContentHash, FileMode, FileVersion, HashedFile, Snapshot, SnapshotId, TreeState, WorkPath,
};
use crate::model::{Kind, Result, TaskId};

pub struct PastVersion {
    pub tree: String,
    /// It is in the snapshots from `first`, up to but not in `until`.
    pub first: SnapshotId,
    pub until: SnapshotId,
    pub file: HashedFile,
    pub author: Option<String>,
}

fn snapshot_in(row: &Row) -> rusqlite::Result<Snapshot> {
    Ok(Snapshot {
        id: row.get("id")?,
        tree: row.get("tree")?,
        at: Time(row.get("at")?),
        since: Time(row.get("since")?),
        moment: json_in(row, "moment")?,
        session: row.get("session")?,
        tasks: json_in(row, "tasks")?,
        call: row.get("call")?,
        call_tasks: json_in(row, "call_tasks")?,
    })
}

fn version_in(row: &Row) -> rusqlite::Result<(WorkPath, FileVersion)> {
    let file = match row.get("hash")? {
        Some(hash) => {
            let size: i64 = row.get("size")?;
            Some(HashedFile { mode: FileMode(row.get("mode")?), hash, size: size.unsigned_abs() })
        }
        None => None,
    };
    let version = FileVersion {
        file,
        base: json_in(row, "base")?,
        stamp: json_in(row, "stamp")?,
        author: row.get("author")?,
    };
    Ok((WorkPath(row.get("path")?), version))
}

impl Snapshots {
    pub fn find(&self, id: SnapshotId) -> Result<Snapshot> {
        let found = self.one("SELECT * FROM snapshots WHERE id = ?", [id], snapshot_in)?;
        found.ok_or_else(|| {
            Kind::NotFound.because(format!("there is no snapshot {id}"), "`crumbfs recover` lists them")
        })
    }

    /// The latest first. With a task, only those that belong to it.
    pub fn list(&self, task: Option<TaskId>, limit: usize) -> Result<Vec<Snapshot>> {
        let sql = "SELECT * FROM snapshots
            WHERE ?1 IS NULL OR EXISTS (SELECT 1 FROM json_each(tasks) WHERE value = ?1) ORDER BY id DESC LIMIT ?2";
        let task = task.map(|task| task.get().cast_signed());
        self.all(sql, params![task, i64::try_from(limit).unwrap_or(-1)], snapshot_in)
    }

    pub fn last_of(&self, tree: &str) -> Result<Option<Snapshot>> {
        self.one("SELECT * FROM snapshots WHERE tree = ? ORDER BY id DESC LIMIT 1", [tree], snapshot_in)
    }

    pub fn last_of_each_tree(&self) -> Result<Vec<Snapshot>> {
        self.all("SELECT * FROM snapshots WHERE replaced IS NULL", [], snapshot_in)
    }

    /// The next one of the same work tree.
    pub fn after(&self, snapshot: &Snapshot) -> Result<Option<Snapshot>> {
        let sql = "SELECT * FROM snapshots WHERE tree = ? AND id > ? ORDER BY id LIMIT 1";
        self.one(sql, params![snapshot.tree, snapshot.id], snapshot_in)
    }

    /// The last one that was taken before a time, and the first that was not.
    pub fn around(&self, tree: &str, time: Time) -> Result<(Option<Snapshot>, Option<Snapshot>)> {
        let before = "SELECT * FROM snapshots WHERE tree = ? AND at < ? ORDER BY id DESC LIMIT 1";
        let after = "SELECT * FROM snapshots WHERE tree = ? AND at >= ? ORDER BY id LIMIT 1";
        let find = |sql: &str| self.one(sql, params![tree, time.0], snapshot_in);
        Ok((find(before)?, find(after)?))
    }

    pub fn state_of(&self, snapshot: &Snapshot) -> Result<TreeState> {
        let without_files = |row: &Row| {
            Ok(TreeState {
                checkout: Checkout { branch: row.get("branch")?, revision: row.get("revision")? },
                left_out: json_in(row, "left_out")?,
                submodules: paths_in(row, "submodules")?,
                ..TreeState::default()
            })
        };
        let state = self.one("SELECT * FROM snapshots WHERE id = ?", [snapshot.id], without_files)?;
        let sql = "SELECT * FROM versions WHERE tree = ?1 AND until > ?2 AND first <= ?2";
        let files = self.all(sql, params![snapshot.tree, snapshot.id], version_in)?;
        Ok(TreeState { files: files.into_iter().collect(), ..state.unwrap_or_default() })
    }

    pub fn file_in(&self, snapshot: &Snapshot, path: &WorkPath) -> Result<Option<HashedFile>> {
        let sql = "SELECT * FROM versions WHERE path = ?3 AND tree = ?1 AND until > ?2 AND first <= ?2";
        let found = self.one(sql, params![snapshot.tree, snapshot.id, path.0], version_in)?;
        Ok(found.and_then(|(_, version)| version.file))
    }

    /// Every version that any work tree has had of a file, the latest first. Deletions are left out.
    pub fn versions_of(&self, path: &WorkPath) -> Result<Vec<PastVersion>> {
        let read = |row: &Row| {
            let (_, version) = version_in(row)?;
            let (tree, first, until) = (row.get("tree")?, row.get("first")?, row.get("until")?);
            Ok(version.file.map(|file| PastVersion { tree, first, until, file, author: version.author }))
        };
        let all = self.all("SELECT * FROM versions WHERE path = ? ORDER BY first DESC", [&path.0], read)?;
        Ok(all.into_iter().flatten().collect())
    }

    pub fn content(&self, hash: &ContentHash) -> Result<Option<Vec<u8>>> {
        self.one("SELECT bytes FROM contents WHERE hash = ?", [hash], |row| row.get(0))
    }

    pub fn has_content(&self, hash: &ContentHash) -> Result<bool> {
        Ok(self.one("SELECT 1 FROM contents WHERE hash = ?", [hash], |_| Ok(()))?.is_some())
    }

    /// Each path of which some version has such bytes, with the latest snapshot that has that version.
    pub fn paths_with(&self, is_wanted: impl Fn(&[u8]) -> bool) -> Result<Vec<(SnapshotId, WorkPath)>> {
        let sql = "SELECT max(snapshots.id), path, hash FROM versions
            JOIN snapshots ON snapshots.tree = versions.tree AND id >= first AND id < until
            WHERE hash IS NOT NULL GROUP BY path, hash ORDER BY 1 DESC";
        let mut found: Vec<(SnapshotId, WorkPath)> = Vec::new();
        for (id, path, hash) in
            self.all(sql, [], |row| Ok((row.get(0)?, WorkPath(row.get(1)?), row.get(2)?)))?
        {
            let is_known = found.iter().any(|(_, known)| *known == path);
            if !is_known && is_wanted(&self.content(&hash)?.unwrap_or_default()) {
                found.push((id, path));
            }
        }
        Ok(found)
    }
}
