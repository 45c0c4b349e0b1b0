//! Renewals of leases, and what each name claimed last. Both are local: they leave no history.

use super::driver::params;
use super::{Reader, Tx};
use crate::model::time::Time;
use crate::model::{Result, TaskId};

impl Reader<'_> {
    pub fn renewed(&self, id: TaskId) -> Result<Option<Time>> {
        self.sql.first("SELECT renewed FROM leases WHERE task = ?1", params![id], |row| row.int(0).map(Time))
    }

    /// The tasks with a claim that this store has granted or renewed.
    pub fn leased(&self) -> Result<Vec<TaskId>> {
        self.sql.all("SELECT task FROM leases ORDER BY task", params![], |row| row.task(0))
    }

    /// The task that this name claimed last in the actor's work tree.
    pub fn last_claim(&self, name: &str) -> Result<Option<TaskId>> {
        let select = "SELECT task FROM claimants WHERE name = ?1 AND place = ?2";
        self.sql.first(select, params![name.to_lowercase(), self.here()], |row| row.task(0))
    }

    pub fn here(&self) -> String {
        self.place(&self.actor.host, &self.actor.tree)
    }
}

impl Tx<'_> {
    pub fn renew_lease(&mut self, id: TaskId) -> Result<()> {
        let upsert = "INSERT INTO leases (task, renewed) VALUES (?1, ?2) ON CONFLICT (task) DO UPDATE SET renewed = ?2";
        self.sql.execute(upsert, params![id, self.now]).map(drop)
    }

    pub fn set_last_claim(&mut self, name: &str, id: TaskId) -> Result<()> {
        let upsert = "INSERT INTO claimants (name, place, task) VALUES (?1, ?2, ?3)
                      ON CONFLICT (name, place) DO UPDATE SET task = ?3";
        self.sql.execute(upsert, params![name.to_lowercase(), self.here(), id]).map(drop)
    }
}
