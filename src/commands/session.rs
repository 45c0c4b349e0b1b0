//! What hooks and mounts report of agent sessions.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::work::keeping;
use super::{Command, Runner, WriteKind};
use crate::local::trail::TrailFolder;
use crate::model::caller::CallerSession;
use crate::model::claim::Claim;
use crate::model::session::event::{Event, Occasion};
use crate::model::session::trail::{Seen, TrailEntry};
use crate::model::session::{Liveness, Session};
use crate::model::time::Time;
use crate::model::{Kind, Result, TaskId};
use crate::ops::claim::{self, ahead, renewal};
use crate::ops::session::{self, hooks, liveness};
use crate::store::{Reader, Reads, Tx};
use crate::view::session::{news, reminders};

/// Records one hook, renews its session's leases, and takes that session's news.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecordHook {
    pub event: Event,
    /// Whether the host shows this hook's output to the model.
    pub can_tell: bool,
    /// After this nobody waits for the result, so the news must not be taken.
    #[serde(skip)]
    pub deadline: Option<Instant>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Recorded {
    pub session: Option<CallerSession>,
    /// The tasks whose leases the session keeps alive.
    pub tasks: Vec<TaskId>,
    /// By the store's clock, in milliseconds.
    at: i64,
    /// News and reminders.
    pub message: String,
    /// Whether another hook has reported this event, so that this one has nothing to do.
    pub is_repeat: bool,
}

impl Command for RecordHook {
    type Output = Recorded;

    fn run(self, runner: &Runner) -> Result<Recorded> {
        let recorded_ahead = runner.store().write_ahead(runner.caller(), Reads::Snapshot, |tx| {
            if ahead::is_plain_hook(tx, &self.event)? { self.record(tx).map(Some) } else { Ok(None) }
        })?;
        match recorded_ahead {
            Some(recorded) => Ok(recorded),
            None => runner.transact(WriteKind::Renewal, |tx| self.record(tx)),
        }
    }
}

impl RecordHook {
    /// On a server it may run [`ahead`] of the write lock, so it must not read what it has written.
    fn record(&self, tx: &mut Tx) -> Result<Recorded> {
        if self.deadline.is_some_and(|deadline| deadline < Instant::now()) {
            return Err(Kind::Locked.because("the store stayed locked for too long", "run `crumbfs doctor`"));
        }
        let mut recorded = Recorded { at: tx.now.0, ..Recorded::default() };
        let mut session = hooks::session_after(tx, &self.event)?;
        if let Some(session) = &mut session {
            if !session.accept_hook(&self.event, tx.now) {
                return Ok(Recorded { is_repeat: true, ..recorded });
            }
            let traced = session::tracing::as_caller(tx, session)?;
            tx.act_in(traced.clone());
            recorded.session = Some(traced);
        }
        if self.event.is_start() {
            renewal::restart_those_in_the_future(tx)?;
        }
        let claims = renewal::at_hook(tx, session.as_ref(), self.event.is_work())?;
        recorded.tasks = claims.iter().map(|claim| claim.task).collect();
        if let Some(mut session) = session {
            let own_claims = claims.iter().filter(|claim| !claim.is_guessed());
            if let Some(latest) = own_claims.max_by_key(|claim| claim.holder.since) {
                session.last_name = Some(latest.holder.name.clone());
            }
            recorded.message = self.take_news(tx, &mut session, &recorded.tasks)?;
            tx.save_session(&session)?;
        }
        if self.can_tell && matches!(self.event.occasion, Occasion::CallEnds(_)) {
            for reminder in session::reminders::take(tx, &recorded.tasks)? {
                recorded.message += &reminders::text(tx, &reminder);
            }
        }
        Ok(recorded)
    }

    /// News is told only once.
    fn take_news(&self, reader: &Reader, session: &mut Session, held: &[TaskId]) -> Result<String> {
        let mut message = String::new();
        if self.can_tell {
            message += &news::of_problems(reader, session)?;
            session.told.pending_problems.clear();
        }
        // A start is given the resume instead.
        if !self.event.is_start() {
            let returned = news::brought_back(reader, session, held)?;
            session.told.tasks.extend(returned);
        }
        // News of tasks waits for the main agent, and is not spent on a subagent.
        let reaches_main_agent = self.can_tell && self.event.subagent.is_none();
        // With no task there is no such news, and only the marker moves.
        let follows_no_task = session.told.tasks.is_empty() && session.told.awaited.is_empty();
        if reaches_main_agent || follows_no_task {
            message += &news::of_tasks(reader, session, held)?;
            session.told.head = reader.head()?;
            session.told.tasks.clear();
            session.told.awaited = still_awaited(reader, &session.told.awaited)?;
        }
        session.told.tasks.extend(held);
        session.told.tasks.sort();
        session.told.tasks.dedup();
        Ok(message)
    }
}

fn still_awaited(reader: &Reader, ids: &[TaskId]) -> Result<Vec<TaskId>> {
    let mut awaited = Vec::new();
    for &id in ids {
        if let Some(task) = reader.task(id)?
            && reader.request(&task)?.is_some()
        {
            awaited.push(id);
        }
    }
    Ok(awaited)
}

impl Recorded {
    pub fn at(&self) -> Time {
        Time(self.at)
    }

    /// The hook's own process does this, so that no sandbox can write to a trail through the mount.
    pub fn add_to_trail(&self, trail: &TrailFolder, tree: String, seen: Seen) {
        let Some(session) = &self.session else { return };
        // A full disk must not cost the session its news.
        let _ =
            trail.record(&session.name, &TrailEntry { at: self.at(), tree, tasks: self.tasks.clone(), seen });
    }
}

/// Records which of this machine's sessions have died. It also restarts each lease that a change of the server's
/// clock would keep from running out.
pub struct TendSessions;

impl Command for TendSessions {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        let (gone, has_future_leases) = runner.read(|reader| {
            Ok((liveness::newly_gone(reader)?, !renewal::renewed_in_the_future(reader)?.is_empty()))
        })?;
        if gone.is_empty() && !has_future_leases {
            return Ok(());
        }
        runner.transact(WriteKind::Renewal, |tx| {
            renewal::restart_those_in_the_future(tx)?;
            liveness::record_deaths(tx)
        })?;
        for session in gone.iter().filter(|session| !session.calls.is_empty()) {
            let tasks = runner.read(|reader| tasks_left_by(reader, session))?;
            // Nobody is there to hear of a failure.
            let _ = keeping::take_after_death(runner, session, tasks);
        }
        Ok(())
    }
}

fn tasks_left_by(reader: &Reader, dead: &Session) -> Result<Vec<TaskId>> {
    let mut tasks = Vec::new();
    for task in reader.watched_tasks()? {
        let claim = claim::of(reader, &task)?;
        if claim.as_ref().and_then(Claim::dead_session).is_some_and(|session| session.name == dead.name) {
            tasks.push(task.id);
        }
    }
    Ok(tasks)
}

/// Asks whether a live session's main agent is in the caller's work tree, other than this session's.
pub struct IsTreeInUse<'a> {
    pub except: Option<&'a str>,
}

impl Command for IsTreeInUse<'_> {
    type Output = bool;

    fn run(self, runner: &Runner) -> Result<bool> {
        runner.read(|reader| {
            Ok(reader.live_sessions()?.iter().any(|session| {
                session.tree == reader.caller.tree()
                    && Some(session.id.as_str()) != self.except
                    && liveness::of(reader, session) == Liveness::Live
            }))
        })
    }
}

/// Asks when a host's hooks last registered a session.
pub struct LastSession {
    pub host: &'static str,
}

impl Command for LastSession {
    /// The local time.
    type Output = Option<String>;

    fn run(self, runner: &Runner) -> Result<Option<String>> {
        runner.read(|reader| Ok(hooks::last_registered(reader, self.host)?.map(|at| at.local(reader.zone()))))
    }
}
