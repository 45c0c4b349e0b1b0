//! Storing a snapshot.

use std::collections::HashMap;

use rusqlite::params;

use super::database::{CURRENT, Snapshots, to_json, to_list};
use crate::model::work::{ContentHash, FileVersion, Loss, Snapshot, SnapshotId, TreeState, WorkPath};
use crate::model::{Result, TaskId};

impl Snapshots {
    /// Call it inside a [transaction](Self::change). `before` is the work tree's last snapshot, and `contents` has
    /// the bytes that it lacks.
    pub fn add(
        &self,
        snapshot: &Snapshot,
        state: &TreeState,
        before: &TreeState,
        contents: &HashMap<ContentHash, Vec<u8>>,
    ) -> Result<SnapshotId> {
        let id = self.add_heading(snapshot, state)?;
        for path in before.changed_since(state) {
            let sql = "UPDATE versions SET until = ? WHERE tree = ? AND until = ? AND path = ?";
            self.execute(sql, params![id, snapshot.tree, CURRENT, path.0])?;
        }
        for path in state.changed_since(before) {
            let Some(version) = state.files.get(path) else { continue };
            self.add_version(id, &snapshot.tree, path, version)?;
            if let Some((hash, bytes)) = version.file.and_then(|file| contents.get_key_value(&file.hash)) {
                self.add_content(hash, bytes)?;
            }
        }
        self.write_stamps(&snapshot.tree, state, before)?;
        Ok(id)
    }

    /// Those that this snapshot has brought to light.
    pub fn add_losses(&self, noticed: SnapshotId, losses: &[Loss]) -> Result<()> {
        losses.iter().try_for_each(|loss| self.add_loss(&Loss { noticed, ..loss.clone() }))
    }

    fn add_heading(&self, snapshot: &Snapshot, state: &TreeState) -> Result<SnapshotId> {
        let Snapshot { tree, at, since, moment, session, tasks, call, call_tasks, .. } = snapshot;
        self.execute(
            "UPDATE snapshots SET replaced = ? WHERE tree = ? AND replaced IS NULL",
            params![at.0, tree],
        )?;
        self.execute(
            "INSERT INTO snapshots
                (tree, at, since, moment, session, tasks, call, call_tasks, branch, revision, left_out, submodules)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                tree,
                at.0,
                since.0,
                to_json(moment),
                session,
                to_json(tasks),
                call,
                to_json(call_tasks),
                state.checkout.branch,
                state.checkout.revision,
                to_json(&state.left_out),
                to_list(&state.submodules),
            ],
        )?;
        Ok(self.last_inserted())
    }

    fn add_version(
        &self,
        first: SnapshotId,
        tree: &str,
        path: &WorkPath,
        version: &FileVersion,
    ) -> Result<()> {
        let FileVersion { file, base, stamp, author } = version;
        let mode = file.map(|file| file.mode.0);
        let hash = file.map(|file| file.hash);
        let size = file.map(|file| file.size.cast_signed());
        let row =
            params![tree, path.0, first, CURRENT, mode, hash, size, to_json(base), to_json(stamp), author];
        self.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row).map(drop)
    }

    pub(super) fn add_content(&self, hash: &ContentHash, bytes: &[u8]) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO contents VALUES (?, ?)", params![hash, bytes]).map(drop)
    }

    /// For a work tree that is as it was, so that its files need not be read again.
    pub fn renew_stamps(&self, tree: &str, state: &TreeState, before: &TreeState) -> Result<()> {
        self.change(|| self.write_stamps(tree, state, before))
    }

    fn write_stamps(&self, tree: &str, state: &TreeState, before: &TreeState) -> Result<()> {
        for (path, version) in &state.files {
            if before.files.get(path).is_some_and(|old| old.stamp != version.stamp) {
                let sql = "UPDATE versions SET stamp = ? WHERE tree = ? AND until = ? AND path = ?";
                self.execute(sql, params![to_json(&version.stamp), tree, CURRENT, path.0])?;
            }
        }
        Ok(())
    }

    pub fn set_tasks(&self, id: SnapshotId, tasks: &[TaskId]) -> Result<()> {
        self.execute("UPDATE snapshots SET tasks = ? WHERE id = ?", params![to_json(&tasks), id]).map(drop)
    }

    pub fn renumber_tasks(&self, new_number: impl Fn(TaskId) -> TaskId) -> Result<()> {
        let renumbered = |tasks: &[TaskId]| to_json(&Vec::from_iter(tasks.iter().copied().map(&new_number)));
        self.change(|| {
            for snapshot in self.list(None, usize::MAX)? {
                let sql = "UPDATE snapshots SET tasks = ?, call_tasks = ? WHERE id = ?";
                self.execute(
                    sql,
                    params![renumbered(&snapshot.tasks), renumbered(&snapshot.call_tasks), snapshot.id],
                )?;
            }
            Ok(())
        })
    }
}
