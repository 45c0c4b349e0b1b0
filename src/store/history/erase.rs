//! The only statements that take anything out of the log.

use super::log::POSITIONS_PER_COMMIT;
use crate::model::Result;
use crate::model::history::change::{Address, Edit, Seq};
use crate::model::time::Time;
use crate::store::Tx;
use crate::store::driver::params;

impl Tx<'_> {
    /// Erases the bytes of a value's changes before commit `seq`, and counts them.
    pub fn erase_before(&mut self, address: &Address, seq: Seq) -> Result<u64> {
        let update = "UPDATE changes SET edit = ?4, value = NULL
                      WHERE scope = ?1 AND name = ?2 AND position < ?3 AND value IS NOT NULL";
        self.sql.count(
            update,
            params![address.scope.to_string(), address.name, seq * POSITIONS_PER_COMMIT, Edit::Erased.name()],
        )
    }

    /// Erases the bytes that one commit gave a value.
    pub fn erase_version(&mut self, address: &Address, seq: Seq) -> Result<()> {
        let update = "UPDATE changes SET edit = ?5, value = NULL
                      WHERE scope = ?1 AND name = ?2 AND position >= ?3 AND position < ?4 AND value IS NOT NULL";
        let (from, to) = (seq * POSITIONS_PER_COMMIT, (seq + 1) * POSITIONS_PER_COMMIT);
        self.sql
            .execute(update, params![address.scope.to_string(), address.name, from, to, Edit::Erased.name()])
    }

    /// Deletes a value's changes before commit `seq`, and counts them.
    pub fn drop_before(&mut self, address: &Address, seq: Seq) -> Result<u64> {
        let delete = "DELETE FROM changes WHERE scope = ?1 AND name = ?2 AND position < ?3";
        self.sql.count(delete, params![address.scope.to_string(), address.name, seq * POSITIONS_PER_COMMIT])
    }

    /// Gives the changes of a deleted and erased value a random name, so that its own is in the log no more.
    pub fn erase_name(&mut self, address: &Address) -> Result<()> {
        let folder = &address.name[..address.name.rfind('/').map_or(0, |at| at + 1)];
        let name = format!("{folder}purged-{:016x}", crate::store::random()?);
        let update = "UPDATE changes SET name = ?3 WHERE scope = ?1 AND name = ?2";
        self.sql.execute(update, params![address.scope.to_string(), address.name, name])
    }

    /// The last commit always stays, so that no seq is used twice.
    pub fn drop_empty_commits(&mut self) -> Result<()> {
        let delete = "DELETE FROM commits WHERE seq < ?2 AND NOT EXISTS
                      (SELECT 1 FROM changes WHERE position >= seq * ?1 AND position < (seq + 1) * ?1)";
        self.sql.execute(delete, params![POSITIONS_PER_COMMIT, self.head()?])
    }

    pub fn delete_problems_before(&mut self, cutoff: Time) -> Result<u64> {
        self.sql.count("DELETE FROM problems WHERE at < ?1", params![cutoff])
    }

    pub fn delete_problem(&mut self, id: i64) -> Result<()> {
        self.sql.execute("DELETE FROM problems WHERE id = ?1", params![id])
    }

    /// Replaces each commit's line in the log for which `rewrite` gives another.
    pub fn rewrite_subjects(&mut self, rewrite: impl Fn(&str) -> Option<String>) -> Result<()> {
        let mut rewritten = Vec::new();
        for commit in self.commits_in(0, self.next_seq()?) {
            let commit = commit?;
            rewritten.extend(rewrite(&commit.subject).map(|subject| (commit.seq, subject)));
        }
        let update = "UPDATE commits SET subject = ?2 WHERE seq = ?1";
        rewritten.iter().try_for_each(|(seq, subject)| self.sql.execute(update, params![seq, subject]))
    }
}
