//! Renewals of leases, and what each name claimed last. Both are local: they leave no history.

use std::collections::BTreeMap;

use super::driver::params;
use super::{Reader, Tx};
use crate::model::time::Time;
use crate::model::{Result, TaskId};

impl Reader<'_> {
    /// When each claim that this store has granted or renewed was last renewed.
    pub fn renewals(&self) -> Result<BTreeMap<TaskId, Time>> {
        let select = "SELECT task, renewed FROM leases";
        self.sql.all(select, params![], |row| Ok((row.task(0)?, Time(row.int(1)?)))).map(BTreeMap::from_iter)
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
        self.sql.execute(upsert, params![id, self.now])
    }

    pub fn set_last_claim(&mut self, name: &str, id: TaskId) -> Result<()> {
        let upsert = "INSERT INTO claimants (name, place, task) VALUES (?1, ?2, ?3)
                      ON CONFLICT (name, place) DO UPDATE SET task = ?3";
        self.sql.execute(upsert, params![name.to_lowercase(), self.here(), id])
    }
}
