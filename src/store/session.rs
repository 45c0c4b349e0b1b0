//! Agent sessions, and which claims are theirs. Both are local: they leave no history.

use std::collections::BTreeMap;

use super::driver::{Row, damaged, params};
use super::{Reader, Tx, schema};
use crate::model::session::{Liveness, Session, SessionClaim};
use crate::model::time::Time;
use crate::model::{Result, TaskId};

fn session_at(row: &dyn Row) -> Result<Session> {
    serde_json::from_str(row.text(0)?).map_err(damaged)
}

fn claim_at(row: &dyn Row) -> Result<SessionClaim> {
    Ok(SessionClaim { session: session_at(row)?, since: Time(row.int(1)?), owns: row.int(2)? != 0 })
}

fn full_id(host: &str, id: &str) -> String {
    format!("{host}:{id}")
}

impl Reader<'_> {
    /// Whether a session was ever registered. Until then the tables may be missing, and nothing reads them.
    pub fn has_sessions(&self) -> Result<bool> {
        Ok(self.log_end()?.has_sessions)
    }

    pub fn session(&self, name: &str) -> Result<Option<Session>> {
        self.sql.first("SELECT details FROM sessions WHERE name = ?1", params![name], session_at)
    }

    pub fn session_with_id(&self, host: &str, id: &str) -> Result<Option<Session>> {
        self.sql.first("SELECT details FROM sessions WHERE id = ?1", params![full_id(host, id)], session_at)
    }

    pub fn live_sessions(&self) -> Result<Vec<Session>> {
        self.sessions_here(Liveness::Live)
    }

    /// The sessions on this machine and in its containers that are recorded so, the latest seen first.
    pub fn sessions_here(&self, liveness: Liveness) -> Result<Vec<Session>> {
        if !self.has_sessions()? {
            return Ok(Vec::new());
        }
        let select = "SELECT details FROM sessions WHERE liveness = ?3 AND (machine = ?1 OR boot = ?2)
                      ORDER BY seen DESC, name";
        let machine = self.caller.machine.id();
        self.sql.all(select, params![machine.name, machine.boot, <&str>::from(liveness)], session_at)
    }

    /// The sessions on any machine that were last seen at this time or later, the latest first.
    pub fn sessions_since(&self, since: Time) -> Result<Vec<Session>> {
        if !self.has_sessions()? {
            return Ok(Vec::new());
        }
        self.sql.all(
            "SELECT details FROM sessions WHERE seen >= ?1 ORDER BY seen DESC, name",
            params![since],
            session_at,
        )
    }

    pub fn session_claims(&self) -> Result<BTreeMap<TaskId, SessionClaim>> {
        if !self.has_sessions()? {
            return Ok(BTreeMap::new());
        }
        let select = "SELECT details, since, owns, task FROM session_claims JOIN sessions ON name = session";
        self.sql.all(select, params![], |row| Ok((row.task(3)?, claim_at(row)?))).map(BTreeMap::from_iter)
    }

    pub fn session_claim(&self, id: TaskId) -> Result<Option<SessionClaim>> {
        if let Some((_, claim)) = self.cache.borrow().session_claim.as_ref().filter(|(task, _)| *task == id) {
            return Ok(claim.clone());
        }
        if !self.has_sessions()? {
            return Ok(None);
        }
        let select =
            "SELECT details, since, owns FROM session_claims JOIN sessions ON name = session WHERE task = ?1";
        let claim = self.sql.first(select, params![id], claim_at)?;
        self.cache.borrow_mut().session_claim = Some((id, claim.clone()));
        Ok(claim)
    }

    /// On a server, hooks change their sessions without the write lock. This holds them off until the commit.
    pub(super) fn lock_session(&self, name: &str) -> Result<()> {
        if !self.database.engine.is_shared() {
            return Ok(());
        }
        self.sql.execute("SELECT 1 FROM sessions WHERE name = ?1 FOR UPDATE", params![name])
    }
}

impl Tx<'_> {
    /// Call it before the first session is saved.
    pub fn enable_sessions(&mut self) -> Result<()> {
        if self.has_sessions()? {
            return Ok(());
        }
        if self.versions()?.format == 1 {
            self.sql.change_schema(schema::SESSION_TABLES)?;
        }
        self.set_meta("sessions", "1")
    }

    /// A session that is to be saved again must be read through this.
    pub fn session_to_change(&mut self, name: &str) -> Result<Option<Session>> {
        self.lock_session(name).and_then(|()| self.session(name))
    }

    /// The same, for one that has just been read in another way.
    pub fn reread_to_change(&mut self, session: Session) -> Result<Session> {
        let may_have_changed = self.database.engine.is_shared() && !self.is_ahead;
        let latest = if may_have_changed { self.session_to_change(&session.name)? } else { None };
        Ok(latest.unwrap_or(session))
    }

    pub fn save_session(&mut self, session: &Session) -> Result<()> {
        self.cache.borrow_mut().session_claim = None;
        let upsert = "INSERT INTO sessions (name, id, liveness, machine, boot, seen, details)
                      VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (name) DO UPDATE
                      SET id = ?2, liveness = ?3, machine = ?4, boot = ?5, seen = ?6, details = ?7";
        let Session { name, host, id, machine, seen, .. } = session;
        let (liveness, details) =
            (<&str>::from(session.liveness), serde_json::to_string(session).map_err(damaged)?);
        self.sql.execute(
            upsert,
            params![name, full_id(host, id), liveness, machine.name, machine.boot, seen, details],
        )
    }

    pub fn set_session_claim(&mut self, id: TaskId, since: Time, session: &str, owns: bool) -> Result<()> {
        self.cache.borrow_mut().session_claim = None;
        let upsert = "INSERT INTO session_claims (task, since, session, owns) VALUES (?1, ?2, ?3, ?4)
                      ON CONFLICT (task) DO UPDATE SET since = ?2, session = ?3, owns = ?4";
        self.sql.execute(upsert, params![id, since, session, i64::from(owns)])
    }

    pub fn delete_session_claim(&mut self, id: TaskId) -> Result<()> {
        if !self.has_sessions()? {
            return Ok(());
        }
        self.cache.borrow_mut().session_claim = None;
        self.sql.execute("DELETE FROM session_claims WHERE task = ?1", params![id])
    }

    /// Forgets the claims of closed tasks, and then the sessions with no claim that were last seen before
    /// `cutoff`.
    pub fn delete_sessions_before(&mut self, cutoff: Time) -> Result<()> {
        self.cache.borrow_mut().session_claim = None;
        let closed = "DELETE FROM session_claims WHERE NOT EXISTS
                      (SELECT 1 FROM tasks WHERE number = task AND stage = ?1)";
        self.sql.execute(closed, params![super::Stage::Outstanding.name()])?;
        let old = "DELETE FROM sessions WHERE seen < ?1 AND name NOT IN (SELECT session FROM session_claims)";
        self.sql.execute(old, params![cutoff])?;
        self.delete_session_copies_before(cutoff)?;
        let unused = "DELETE FROM claimants WHERE place LIKE 'session %' AND substr(place, 9) NOT IN
                      (SELECT name FROM sessions)";
        self.sql.execute(unused, params![])
    }
}
