//! Agent sessions. They are local, and leave no history.

use super::driver::{Row, damaged, params};
use super::tx::Locking;
use super::{Reader, Tx};
use crate::model::Result;
use crate::model::session::{Liveness, Session};
use crate::model::time::Time;

pub(super) fn session_at(row: &dyn Row) -> Result<Session> {
    serde_json::from_str(row.text(0)?).map_err(damaged)
}

fn full_id(host: &str, id: &str) -> String {
    format!("{host}:{id}")
}

impl Reader<'_> {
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
        let select = "SELECT details FROM sessions WHERE liveness = ?3 AND (machine = ?1 OR boot = ?2)";
        let machine = self.machine().id();
        let mut sessions =
            self.sql.all(select, params![machine.name, machine.boot, liveness.name()], session_at)?;
        sessions.sort_by(|one, other| other.seen.cmp(&one.seen).then_with(|| one.name.cmp(&other.name)));
        Ok(sessions)
    }

    /// The sessions on any machine that were last seen at this time or later, the latest first.
    pub fn sessions_since(&self, since: Time) -> Result<Vec<Session>> {
        let select = "SELECT details FROM sessions WHERE seen >= ?1 ORDER BY seen DESC, name";
        self.sql.all(select, params![since], session_at)
    }

    /// On a server, hooks change their sessions without the write lock. This holds them off until the commit.
    pub(super) fn lock_session(&self, name: &str) -> Result<()> {
        if !self.is_shared() {
            return Ok(());
        }
        self.sql.execute("SELECT 1 FROM sessions WHERE name = ?1 FOR UPDATE", params![name])
    }
}

impl Tx<'_> {
    /// A session that is to be saved again must be read through this.
    pub fn session_to_change(&mut self, name: &str) -> Result<Option<Session>> {
        self.lock_session(name)?;
        self.session(name)
    }

    /// The same, for one that has just been read in another way.
    pub fn reread_to_change(&mut self, session: Session) -> Result<Session> {
        if !self.is_shared() || self.locking == Locking::Ahead {
            return Ok(session);
        }
        Ok(self.session_to_change(&session.name)?.unwrap_or(session))
    }

    pub fn save_session(&mut self, session: &Session) -> Result<()> {
        self.cache.borrow_mut().claims.clear();
        let upsert = "INSERT INTO sessions (name, id, liveness, machine, boot, seen, details)
                      VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (name) DO UPDATE
                      SET id = ?2, liveness = ?3, machine = ?4, boot = ?5, seen = ?6, details = ?7";
        let Session { name, host, id, liveness, machine, seen, .. } = session;
        let details = serde_json::to_string(session).map_err(damaged)?;
        self.sql.execute(
            upsert,
            params![name, full_id(host, id), liveness.name(), machine.name, machine.boot, seen, details],
        )
    }

    /// Forgets the sessions that hold no claim and were last seen before `cutoff`, with all that is kept about them.
    pub fn delete_sessions_before(&mut self, cutoff: Time) -> Result<()> {
        let forgotten = "SELECT name FROM sessions WHERE seen < ?1
                         AND name NOT IN (SELECT session FROM claims WHERE is_current = 1 AND session IS NOT NULL)";
        let delete_claims = format!("DELETE FROM claims WHERE is_current = 0 AND name IN ({forgotten})");
        self.sql.execute(&delete_claims, params![cutoff])?;
        self.sql.execute(&format!("DELETE FROM holdings WHERE session IN ({forgotten})"), params![cutoff])?;
        self.sql.execute(&format!("DELETE FROM sessions WHERE name IN ({forgotten})"), params![cutoff])?;
        self.delete_session_copies_before(cutoff)
    }
}
