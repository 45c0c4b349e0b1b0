//! Renewals of leases, and what each name claimed last. Both are local: they leave no history.

use std::collections::BTreeMap;

use super::driver::{Row, params};
use super::task::index::task_at;
use super::{Reader, Stage, Tx};
use crate::model::claim::lease::normalize_name;
use crate::model::history::change::Seq;
use crate::model::session::machine::Moment;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::time::{Span, Time};
use crate::model::{Result, TaskId};

const CLOCK_JITTER: Span = Span(2);

impl Reader<'_> {
    /// When each claim that this store has granted or renewed was last renewed. It is
    /// [on today's clock](Moment::on_clock_of).
    pub fn renewals(&self) -> Result<BTreeMap<TaskId, Time>> {
        let select = match self.versions()?.format {
            1 => "SELECT task, renewed, CAST(NULL AS TEXT) FROM leases",
            _ => "SELECT task, renewed, uptime FROM leases",
        };
        let now = self.moment();
        let renewal = |row: &dyn Row| {
            let uptime = row.maybe_text(2)?.and_then(|json| serde_json::from_str(json).ok());
            let mut renewed = Moment { at: Time(row.int(1)?), uptime }.on_clock_of(&now);
            // The clock was set back, and the machine has restarted since the renewal.
            if renewed > now.at.plus(CLOCK_JITTER) && !self.database.engine.is_shared() {
                renewed = self.caller.machine.booted_at().min(now.at);
            }
            Ok((row.task(0)?, renewed))
        };
        self.sql.all(select, params![], renewal).map(BTreeMap::from_iter)
    }

    /// The leases that another machine renewed before the server's clock was set back. Their age is unknown.
    pub fn renewed_in_the_future(&self) -> Result<Vec<TaskId>> {
        if !self.database.engine.is_shared() {
            return Ok(Vec::new());
        }
        let mut renewals = self.renewals()?;
        renewals.retain(|_, renewed| *renewed > self.now.plus(CLOCK_JITTER));
        Ok(renewals.into_keys().collect())
    }

    /// The outstanding tasks that have a lease in this store. A task loses its lease when its claim ends.
    pub fn claimed_tasks(&self) -> Result<Vec<TaskIndexRow>> {
        let select = "SELECT card FROM (SELECT task, (SELECT card FROM tasks WHERE number = task AND stage = ?1) AS card
                      FROM leases) AS claimed WHERE card IS NOT NULL ORDER BY task";
        self.sql.all(select, params![Stage::Outstanding.name()], |row| task_at(row, 0))
    }

    /// The task that this name claimed last: in the caller's session, or else in its work tree.
    pub fn last_claim(&self, name: &str) -> Result<Option<TaskId>> {
        let select = "SELECT place, task FROM claimants WHERE name = ?1";
        let claims =
            self.sql.all(select, params![normalize_name(name)], |row| Ok((row.string(0)?, row.task(1)?)))?;
        let sessions = self.caller.session.iter().flat_map(|session| &session.acts_for);
        let mut places = sessions.map(|session| session_place(session)).chain([self.own_place()]);
        if let Some((_, id)) = places.find_map(|wanted| claims.iter().find(|(place, _)| *place == wanted)) {
            return Ok(Some(*id));
        }
        // The work tree may have been moved or removed.
        for (_, id) in claims {
            if let Some(holder) = self.task(id)?.and_then(|task| task.state.holder)
                && holder.is_named(name)
                && self.is_here(&holder.origin, &holder.host, &holder.tree)?
            {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// Whether a claim or a change was made in the caller's work tree: in this store, and at the same
    /// [`place`](Self::place). A work tree of this machine that was moved or removed counts as any other.
    pub fn is_here(&self, origin: &str, host: &str, tree: &str) -> Result<bool> {
        let has_vanished = || host == self.caller.host && self.caller.machine.has_vanished(tree);
        Ok(origin == self.origin()? && (self.place(host, tree) == self.own_place() || has_vanished()))
    }

    /// Whether a change was made on the caller's machine.
    pub fn is_this_machine(&self, origin: &str, host: &str) -> Result<bool> {
        Ok(origin == self.origin()? && self.place(host, "") == self.place(&self.caller.host, ""))
    }

    /// Whether commit `seq` was made in the caller's work tree.
    pub fn was_written_here(&self, seq: Seq) -> Result<bool> {
        self.commit(seq)?.map_or(Ok(false), |commit| self.is_here(&commit.origin, &commit.host, &commit.tree))
    }

    fn own_place(&self) -> String {
        self.place(&self.caller.host, &self.caller.tree())
    }

    /// Identifies a work tree. A store on one machine ignores the host's name, because containers change it.
    fn place(&self, host: &str, tree: &str) -> String {
        if self.database.engine.is_shared() { format!("{host}:{tree}") } else { tree.to_owned() }
    }
}

fn session_place(session: &str) -> String {
    format!("session {session}")
}

impl Tx<'_> {
    pub fn renew_lease(&mut self, id: TaskId) -> Result<()> {
        if self.versions()?.format == 1 {
            let upsert = "INSERT INTO leases (task, renewed) VALUES (?1, ?2)
                          ON CONFLICT (task) DO UPDATE SET renewed = ?2";
            return self.sql.execute(upsert, params![id, self.now]);
        }
        let upsert = "INSERT INTO leases (task, renewed, uptime) VALUES (?1, ?2, ?3)
                      ON CONFLICT (task) DO UPDATE SET renewed = ?2, uptime = ?3";
        let uptime = self.moment().uptime.and_then(|uptime| serde_json::to_string(&uptime).ok());
        self.sql.execute(upsert, params![id, self.now, uptime])
    }

    /// Two sessions in one work tree may use the same name, so a session's last claim is kept apart too.
    pub fn set_last_claim(&mut self, name: &str, id: TaskId, session: Option<&str>) -> Result<()> {
        let name = normalize_name(name);
        if session.is_none() && self.has_sessions()? {
            self.sql
                .execute("DELETE FROM claimants WHERE name = ?1 AND place LIKE 'session %'", params![name])?;
        }
        let upsert = "INSERT INTO claimants (name, place, task) VALUES (?1, ?2, ?3)
                      ON CONFLICT (name, place) DO UPDATE SET task = ?3";
        let mut places = session.map(session_place).into_iter().chain([self.own_place()]);
        places.try_for_each(|place| self.sql.execute(upsert, params![name, place, id]))
    }
}
