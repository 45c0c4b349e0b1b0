//! The only statements that take anything out of the log.

use super::Tx;
use super::driver::params;
use super::log::POSITIONS_PER_COMMIT;
use crate::model::Result;
use crate::model::change::{Address, Edit, Seq};
use crate::model::time::Time;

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

    /// Deletes a value's changes before commit `seq`, and counts them.
    pub fn drop_before(&mut self, address: &Address, seq: Seq) -> Result<u64> {
        let delete = "DELETE FROM changes WHERE scope = ?1 AND name = ?2 AND position < ?3";
        self.sql.count(delete, params![address.scope.to_string(), address.name, seq * POSITIONS_PER_COMMIT])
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

    pub fn delete_problems_of(&mut self, path: &str) -> Result<u64> {
        self.sql.count("DELETE FROM problems WHERE path = ?1", params![path])
    }
}
