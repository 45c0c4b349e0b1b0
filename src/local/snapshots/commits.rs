//! Copies of the git commits that only a work tree had, which `git gc` cannot take.

use rusqlite::params;

use super::database::{Snapshots, json_in, to_json};
use crate::git::GitObject;
use crate::model::Result;
use crate::model::work::{WorkPath, hash_of};

pub struct KeptCommit {
    pub id: String,
    /// Some are missing if it is too large.
    pub objects: Vec<KeptObject>,
}

pub struct KeptObject {
    /// It is empty for the commit itself, and for its top folder.
    pub path: WorkPath,
    pub object: GitObject,
}

impl Snapshots {
    /// The commits that a revision had to itself, the latest first. `None` if it has not been seen.
    pub fn history_of(&self, revision: &str) -> Result<Option<Vec<String>>> {
        self.one("SELECT commits FROM histories WHERE revision = ?", [revision], |row| {
            json_in(row, "commits")
        })
    }

    pub fn knows_commit(&self, id: &str) -> Result<bool> {
        Ok(self.one("SELECT 1 FROM commits WHERE id = ?", [id], |_| Ok(()))?.is_some())
    }

    /// `new` are those of the `history` that are not known yet.
    pub fn add_history(&self, revision: &str, history: &[&str], new: &[KeptCommit]) -> Result<()> {
        self.change(|| {
            self.execute(
                "INSERT OR IGNORE INTO histories VALUES (?, ?)",
                params![revision, to_json(&history)],
            )?;
            for commit in new {
                if self.execute("INSERT OR IGNORE INTO commits VALUES (?)", [&commit.id])? == 0 {
                    continue;
                }
                for KeptObject { path, object } in &commit.objects {
                    let hash = hash_of(&object.bytes);
                    self.add_content(&hash, &object.bytes)?;
                    self.execute(
                        "INSERT INTO objects VALUES (?, ?, ?, ?)",
                        params![commit.id, object.kind, path.0, hash],
                    )?;
                }
            }
            Ok(())
        })
    }

    pub fn objects_of(&self, commit: &str) -> Result<Vec<GitObject>> {
        let sql = "SELECT kind, bytes FROM objects JOIN contents USING (hash) WHERE commit_id = ?";
        self.all(sql, [commit], |row| Ok(GitObject { kind: row.get(0)?, bytes: row.get(1)? }))
    }
}
