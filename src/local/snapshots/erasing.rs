//! Deleting snapshots, and taking a file out of all of them. SQLite overwrites what it deletes.

use std::collections::{HashMap, HashSet};

use rusqlite::params;

use super::database::Snapshots;
use crate::model::Result;
use crate::model::time::Time;
use crate::model::work::{ContentHash, SnapshotId, WorkPath};

/// In this order, each takes out what only the rows before it needed.
const SWEEP: [&str; 6] = [
    "DELETE FROM losses WHERE snapshot NOT IN (SELECT id FROM snapshots)",
    "DELETE FROM versions WHERE NOT EXISTS
        (SELECT 1 FROM snapshots WHERE snapshots.tree = versions.tree AND id >= first AND id < until)",
    "DELETE FROM histories WHERE revision NOT IN (SELECT revision FROM snapshots WHERE revision IS NOT NULL)",
    "DELETE FROM commits WHERE id NOT IN (SELECT value FROM histories, json_each(histories.commits))",
    "DELETE FROM objects WHERE commit_id NOT IN (SELECT id FROM commits)",
    "DELETE FROM contents WHERE hash NOT IN
        (SELECT hash FROM versions WHERE hash IS NOT NULL UNION SELECT hash FROM objects)",
];

impl Snapshots {
    /// When each snapshot stopped being its work tree's last.
    pub fn replacement_times(&self) -> Result<HashMap<SnapshotId, Time>> {
        let sql = "SELECT id, replaced FROM snapshots WHERE replaced IS NOT NULL";
        Ok(self.all(sql, [], |row| Ok((row.get(0)?, Time(row.get(1)?))))?.into_iter().collect())
    }

    pub fn delete(&self, ids: &[SnapshotId]) -> Result<()> {
        self.change(|| {
            for id in ids {
                // Its versions must not pass for those of the work tree's next snapshot.
                let end_versions = "UPDATE versions SET until = ?1 WHERE until > ?1
                    AND tree = (SELECT tree FROM snapshots WHERE id = ?1 AND replaced IS NULL)";
                self.execute(end_versions, [id])?;
                self.execute("DELETE FROM snapshots WHERE id = ?", [id])?;
            }
            self.sweep()
        })
    }

    fn sweep(&self) -> Result<()> {
        SWEEP.iter().try_for_each(|sql| self.execute(sql, []).map(drop))
    }

    /// Erases every version of the files whose paths are chosen, and any copy of one under another name. Returns the
    /// path of each version.
    pub fn purge(&self, is_chosen: impl Fn(&WorkPath) -> bool) -> Result<Vec<WorkPath>> {
        self.change(|| {
            let sql = "SELECT path, hash, size > 0 FROM versions WHERE hash IS NOT NULL
                UNION SELECT path, hash, length(bytes) > 0 FROM objects JOIN contents USING (hash) WHERE kind = 'blob'";
            let mut all: Vec<(WorkPath, ContentHash, bool)> =
                self.all(sql, [], |row| Ok((WorkPath(row.get(0)?), row.get(1)?, row.get(2)?)))?;
            let chosen = all.iter().filter(|(path, _, has_bytes)| *has_bytes && is_chosen(path));
            let hashes: HashSet<ContentHash> = chosen.map(|(_, hash, _)| *hash).collect();
            all.retain(|(path, hash, _)| is_chosen(path) || hashes.contains(hash));
            for (path, hash, _) in &all {
                self.execute("DELETE FROM versions WHERE path = ? AND hash = ?", params![path.0, hash])?;
                self.execute("DELETE FROM objects WHERE hash = ?", [hash])?;
            }
            self.rewrite_losses(|loss| loss.paths.retain(|path| !is_chosen(path)))?;
            self.sweep()?;
            Ok(all.into_iter().map(|(path, ..)| path).collect())
        })
    }

    /// A command may quote whatever is being purged.
    pub fn forget_calls(&self) -> Result<()> {
        self.change(|| {
            self.execute("UPDATE snapshots SET call = NULL WHERE call IS NOT NULL", [])?;
            self.execute("UPDATE losses SET call = NULL WHERE call IS NOT NULL", []).map(drop)
        })
    }
}
