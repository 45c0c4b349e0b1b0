//! Which sessions have held which tasks. It is local, and is forgotten with the session.

use crate::model::session::Session;
use crate::model::time::Time;
use crate::model::{Result, TaskId};
use crate::store::driver::params;
use crate::store::session::session_at;
use crate::store::{Reader, Stage, Tx};

pub struct Holding {
    pub task: TaskId,
    /// The task's number at that time.
    pub first_number: TaskId,
    pub since: Time,
}

impl Reader<'_> {
    /// The earliest first.
    pub fn sessions_that_held(&self, task: TaskId) -> Result<Vec<Session>> {
        let select =
            "SELECT details FROM holdings JOIN sessions ON name = session WHERE task = ?1 ORDER BY since";
        self.sql.all(select, params![task], session_at)
    }

    pub fn sessions_that_held_outstanding_tasks(&self) -> Result<Vec<Session>> {
        let select = "SELECT details FROM sessions WHERE name IN
                      (SELECT session FROM holdings JOIN tasks ON number = task WHERE stage = ?1)";
        self.sql.all(select, params![Stage::Outstanding.name()], session_at)
    }

    /// The earliest first.
    pub fn holdings_of(&self, session: &str) -> Result<Vec<Holding>> {
        let select = "SELECT task, first_number, since FROM holdings WHERE session = ?1 ORDER BY since";
        self.sql.all(select, params![session], |row| {
            Ok(Holding { task: row.task(0)?, first_number: row.task(1)?, since: Time(row.int(2)?) })
        })
    }
}

impl Tx<'_> {
    pub fn add_holding(&mut self, task: TaskId, session: Option<&str>) -> Result<()> {
        let Some(session) = session else { return Ok(()) };
        let insert = "INSERT INTO holdings (task, session, since, first_number) VALUES (?1, ?2, ?3, ?1)
                      ON CONFLICT (task, session) DO NOTHING";
        self.sql.execute(insert, params![task, session, self.now])
    }
}
