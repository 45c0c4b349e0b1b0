//! Renewals of leases, and what each name claimed last. Both are local: they leave no history.

use std::collections::BTreeMap;

use super::driver::params;
use super::{Reader, Tx};
use crate::model::change::Seq;
use crate::model::lease::normalize_name;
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
        self.sql.first(select, params![normalize_name(name), self.own_place()], |row| row.task(0))
    }

    /// Whether a claim or a change was made in the actor's work tree: in this store, and at the same
    /// [`place`](Self::place).
    pub fn is_here(&self, origin: &str, host: &str, tree: &str) -> Result<bool> {
        Ok(self.place(host, tree) == self.own_place() && origin == self.origin()?)
    }

    /// Whether commit `seq` was made in the actor's work tree.
    pub fn was_written_here(&self, seq: Seq) -> Result<bool> {
        self.commit(seq)?.map_or(Ok(false), |commit| self.is_here(&commit.origin, &commit.host, &commit.tree))
    }

    fn own_place(&self) -> String {
        self.place(&self.actor.host, &self.actor.tree())
    }

    /// Identifies a work tree. A store on one machine ignores the host's name, because containers change it.
    fn place(&self, host: &str, tree: &str) -> String {
        if self.database.engine.is_shared() { format!("{host}:{tree}") } else { tree.to_owned() }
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
        self.sql.execute(upsert, params![normalize_name(name), self.own_place(), id])
    }
}
