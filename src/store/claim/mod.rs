//! The local row of each claim that this store has granted: its lease and its session. It leaves no history.
//!
//! A row is about one holder in the log, and outlasts that claim. So when an undo or a restore brings the holder back,
//! its session comes back with it.

mod holdings;
mod places;

pub use self::holdings::Holding;
use super::driver::{Param, Row, ToParam, damaged, params, required};
use super::history::values::prefix_end;
use super::read_cache::ClaimRow;
use super::task::index::task_at;
use super::{Reader, Tx};
use crate::model::claim::holder::{Holder, normalize_name};
use crate::model::claim::{Tie, TiedSession};
use crate::model::session::machine::Moment;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::time::Time;
use crate::model::{Result, TaskId, text};

/// The row of an ended claim is kept for this many later claims under its name.
const KEPT_TURNS: i64 = 64;

macro_rules! select_current {
    ($more_columns:literal, $more_conditions:literal) => {
        concat!(
            "SELECT renewed, uptime, is_assigned, tie, (SELECT details FROM sessions WHERE sessions.name = session)",
            $more_columns,
            " FROM claims WHERE is_current = 1",
            $more_conditions
        )
    };
}

/// A session's name, and what it has to do with a claim.
pub type NewTie<'a> = Option<(&'a str, Tie)>;

/// One of the claims that were made under a name.
struct NameTurn {
    number: i64,
    task: TaskId,
    is_owned: bool,
}

fn claim_row_at(row: &dyn Row) -> Result<ClaimRow> {
    let uptime = row.maybe_text(1)?.and_then(|json| serde_json::from_str(json).ok());
    // A session that has been forgotten has no details.
    let tied = match (row.maybe_text(3)?, row.maybe_text(4)?) {
        (Some(tie), Some(details)) => Some(TiedSession {
            tie: required(tie.parse().ok())?,
            session: serde_json::from_str(details).map_err(damaged)?,
        }),
        _ => None,
    };
    Ok(ClaimRow { renewed: Moment { at: Time(row.int(0)?), uptime }, is_assigned: row.int(2)? != 0, tied })
}

fn turn_at(row: &dyn Row) -> Result<NameTurn> {
    let is_owned = row.maybe_text(2)? == Some(Tie::Owns.into());
    Ok(NameTurn { number: row.int(0)?, task: row.task(1)?, is_owned })
}

impl Reader<'_> {
    /// The row of the claim that this task has now.
    pub fn claim_row(&self, id: TaskId) -> Result<Option<ClaimRow>> {
        if let Some(row) = self.cache.borrow().claims.get(&id) {
            return Ok(row.clone());
        }
        let row = self.sql.first(select_current!("", " AND task = ?1"), params![id], claim_row_at)?;
        self.cache.borrow_mut().claims.insert(id, row.clone());
        Ok(row)
    }

    /// The tasks that have a claim of this store's, in order of number. Asking for their rows is then free.
    pub fn claimed_tasks(&self) -> Result<Vec<TaskIndexRow>> {
        self.claimed_tasks_where("", params![])
    }

    /// The same, for the claims of the caller's sessions, and for those in its work tree that no other session owns.
    pub fn claimed_tasks_near_caller(&self) -> Result<Vec<TaskIndexRow>> {
        let sessions = self.caller.session.as_ref().map_or(&[][..], |session| &session.acts_for);
        let unowned = self.unowned_claims_here()?;
        let mut conditions =
            Vec::from_iter((1..=sessions.len()).map(|number| format!("session = ?{number}")));
        if !unowned.is_empty() {
            conditions.push(format!("task IN ({})", text::join(unowned, ", ")));
        }
        if conditions.is_empty() {
            return Ok(Vec::new());
        }
        let sessions = Vec::from_iter(sessions.iter().map(ToParam::to_param));
        self.claimed_tasks_where(&format!("AND ({})", conditions.join(" OR ")), &sessions)
    }

    /// At least those that were made in the caller's work tree or in one that has gone, or whose session moved to it.
    pub fn unowned_claims_here(&self) -> Result<Vec<TaskId>> {
        let select = "SELECT task, place, (SELECT 1 FROM sessions WHERE sessions.name = session AND replace(details, ?2, '') <> details)
                      FROM claims WHERE is_current = 1 AND place >= ?1 AND place < ?3 AND NOT EXISTS
                      (SELECT 1 FROM sessions WHERE sessions.name = session AND tie = 'owns' AND liveness <> 'ended')";
        let machine = self.place(&self.caller.host, "");
        let own_place = self.own_place();
        let tree = serde_json::to_string(&self.caller.tree()).map_err(damaged)?;
        let found = self.sql.all(select, params![machine, tree, prefix_end(&machine)], |row| {
            let place = row.text(1)?;
            let has_vanished = || self.machine().has_vanished(place.get(machine.len()..).unwrap_or_default());
            let is_here = place == own_place || row.maybe_int(2)?.is_some() || has_vanished();
            Ok(is_here.then_some(row.task(0)?))
        })?;
        Ok(found.into_iter().flatten().collect())
    }

    fn claimed_tasks_where(&self, condition: &str, values: &[Param]) -> Result<Vec<TaskIndexRow>> {
        let select = select_current!(", (SELECT card FROM tasks WHERE number = task)", "");
        self.sql.all(&format!("{select} {condition} ORDER BY task"), values, |row| {
            let task = task_at(row, 5)?;
            let mut cache = self.cache.borrow_mut();
            cache.claims.insert(task.id, Some(claim_row_at(row)?));
            cache.keep_task(task.id, Some(task.clone()));
            Ok(task)
        })
    }

    /// Call it before asking for many claims, so that they are read with one query.
    pub fn expect_all_claims(&self) -> Result<()> {
        self.claimed_tasks().map(drop)
    }

    /// The task that this name claimed last: in the caller's session, or else in its work tree.
    pub fn last_claim(&self, name: &str) -> Result<Option<TaskId>> {
        let select =
            "SELECT turn, task, tie FROM claims WHERE name = ?1 AND place = ?2 ORDER BY turn DESC LIMIT 1";
        let in_tree = self.sql.first(select, params![normalize_name(name), self.own_place()], turn_at)?;
        let in_session = self.last_turn_in_session(name)?;
        let Some(in_tree) = in_tree else {
            return match in_session {
                Some(own) => Ok(Some(own.task)),
                None => self.claim_from_moved_tree(name),
            };
        };
        // A later claim that another session owns is a namesake's.
        let own = in_session.filter(|own| in_tree.is_owned || in_tree.number < own.number);
        Ok(Some(own.unwrap_or(in_tree).task))
    }

    fn last_turn_in_session(&self, name: &str) -> Result<Option<NameTurn>> {
        let Some(session) = &self.caller.session else { return Ok(None) };
        let select = "SELECT turn, task, tie FROM claims WHERE name = ?1 AND session = ?2 AND tie = 'owns'
                      ORDER BY turn DESC LIMIT 1";
        for own in &session.acts_for {
            if let Some(turn) = self.sql.first(select, params![normalize_name(name), own], turn_at)? {
                return Ok(Some(turn));
            }
        }
        Ok(None)
    }

    /// The latest claim that this name still holds in a work tree that has been moved or removed.
    fn claim_from_moved_tree(&self, name: &str) -> Result<Option<TaskId>> {
        let select = "SELECT task FROM claims WHERE name = ?1 AND is_current = 1 ORDER BY turn DESC";
        for id in self.sql.all(select, params![normalize_name(name)], |row| row.task(0))? {
            let Some(holder) = self.task(id)?.and_then(|task| task.state.holder) else { continue };
            if self.is_here(&holder.origin, &holder.host, &holder.tree)? {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// Whether several machines use this store, and go by its server's clock.
    pub fn is_shared(&self) -> bool {
        self.database.engine.is_shared()
    }

    fn uptime_json(&self) -> Option<String> {
        serde_json::to_string(&self.moment().uptime?).ok()
    }
}

impl Tx<'_> {
    /// Writes the whole row of a claim that has just been made or made again, and starts its lease.
    pub fn save_claim(&mut self, id: TaskId, holder: &Holder, tie: NewTie, is_assigned: bool) -> Result<()> {
        let name = normalize_name(&holder.name);
        let place = self.place(&holder.host, &holder.tree);
        let (session, tie) = tie_columns(tie);
        self.add_holding(id, session.as_deref())?;
        let upsert = "INSERT INTO claims (task, since, name, is_current, place, turn, is_assigned, renewed, uptime, session, tie)
                      VALUES (?1, ?2, ?3, 1, ?4, coalesce((SELECT max(turn) FROM claims WHERE name = ?3), 0) + 1, ?5, ?6, ?7, ?8, ?9)
                      ON CONFLICT (task, since, name) DO UPDATE SET is_current = 1, place = ?4, turn = excluded.turn,
                          is_assigned = ?5, renewed = ?6, uptime = ?7, session = ?8, tie = ?9";
        self.cache.borrow_mut().claims.remove(&id);
        self.sql.execute(
            upsert,
            params![
                id,
                holder.since,
                name,
                place,
                i64::from(is_assigned),
                self.now,
                self.uptime_json(),
                session,
                tie
            ],
        )?;
        let forget = "DELETE FROM claims WHERE name = ?1 AND place = ?2 AND is_current = 0
                      AND turn < (SELECT max(turn) FROM claims WHERE name = ?1) - ?3";
        self.sql.execute(forget, params![name, place, KEPT_TURNS])
    }

    /// Does nothing for a claim that another store granted, since only that store keeps its time.
    pub fn renew_lease(&mut self, id: TaskId, holder: &Holder) -> Result<()> {
        if holder.origin != self.origin()? {
            return Ok(());
        }
        let place = self.place(&holder.host, &holder.tree);
        let upsert =
            "INSERT INTO claims (task, since, name, is_current, place, turn, is_assigned, renewed, uptime)
                      VALUES (?1, ?2, ?3, 1, ?4, 0, 0, ?5, ?6)
                      ON CONFLICT (task, since, name) DO UPDATE SET renewed = ?5, uptime = ?6";
        self.cache.borrow_mut().claims.remove(&id);
        let name = normalize_name(&holder.name);
        self.sql.execute(upsert, params![id, holder.since, name, place, self.now, self.uptime_json()])
    }

    /// Ties the task's present claim to a session, or unties it.
    pub fn tie_claim(&mut self, id: TaskId, tie: NewTie) -> Result<()> {
        let (session, tie) = tie_columns(tie);
        self.add_holding(id, session.as_deref())?;
        self.cache.borrow_mut().claims.remove(&id);
        let update = "UPDATE claims SET session = ?2, tie = ?3 WHERE task = ?1 AND is_current = 1";
        self.sql.execute(update, params![id, session, tie])
    }

    /// Call it whenever a task's holder changes, in whatever way.
    pub(super) fn follow_holder(&self, id: TaskId, holder: Option<&Holder>) -> Result<()> {
        self.cache.borrow_mut().claims.remove(&id);
        let Some(holder) = holder else {
            return self.sql.execute("UPDATE claims SET is_current = 0 WHERE task = ?1", params![id]);
        };
        let update = "UPDATE claims SET is_current = CASE WHEN since = ?2 AND name = ?3 THEN 1 ELSE 0 END WHERE task = ?1";
        self.sql.execute(update, params![id, holder.since, normalize_name(&holder.name)])
    }
}

fn tie_columns(tie: NewTie) -> (Option<String>, Option<String>) {
    match tie {
        Some((session, tie)) => (Some(session.to_owned()), Some(<&str>::from(tie).to_owned())),
        None => (None, None),
    }
}
