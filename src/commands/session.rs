//! What hooks and mounts report of agent sessions.

use serde::Serialize;

use super::{Command, Runner, WriteKind};
use crate::model::session::trail::{Seen, TrailEntry};
use crate::model::session::{Event, Identity, Liveness, Occasion, Session};
use crate::model::time::Time;
use crate::model::{Result, TaskId};
use crate::ops::claim::{ahead, renewal};
use crate::ops::session::{self, identity};
use crate::store::{Reader, Reads, Tx};
use crate::view::session::{news, reminders};

/// Records one hook, and renews its session's leases.
pub struct RecordHook {
    pub event: Event,
    /// Whether the host shows this hook's output to the model.
    pub can_tell: bool,
    /// What it adds to the trail.
    pub seen: Option<Seen>,
}

#[derive(Default, Serialize)]
pub struct Recorded {
    #[serde(skip)]
    pub session: Option<Identity>,
    /// News and reminders.
    pub message: String,
    /// Whether another hook has reported this event, so that this one has nothing to do.
    pub is_repeat: bool,
}

impl Command for RecordHook {
    type Output = Recorded;

    fn run(self, runner: &Runner) -> Result<Recorded> {
        let ahead = runner.store().write_ahead(runner.caller(), Reads::Snapshot, |tx| {
            ahead::is_plain_hook(tx, &self.event)?.then(|| self.record(tx)).transpose()
        })?;
        let (recorded, tasks, at) =
            ahead.map_or_else(|| runner.transact(WriteKind::Renewal, |tx| self.record(tx)), Ok)?;
        let actor = runner.caller();
        if self.event.is_start() {
            actor.trail.expire(at);
        }
        if let Some((session, seen)) = recorded.session.as_ref().zip(self.seen) {
            // A full disk must not cost the session its news.
            let _ = actor
                .trail
                .record(&session.name, &TrailEntry { at, tree: actor.tree().into_owned(), tasks, seen });
        }
        Ok(recorded)
    }
}

impl RecordHook {
    /// Also returns the session's tasks, and the time. On a server it may run [`ahead`] of the write lock, so it must
    /// not read what it has written.
    fn record(&self, tx: &mut Tx) -> Result<(Recorded, Vec<TaskId>, Time)> {
        let mut session = session::after(tx, &self.event)?;
        if session.as_mut().is_some_and(|session| !session.accept_hook(&self.event, tx.now)) {
            return Ok((Recorded { is_repeat: true, ..Recorded::default() }, Vec::new(), tx.now));
        }
        let is_start = matches!(self.event.activity, Occasion::Start | Occasion::Restart);
        let mut recorded = Recorded::default();
        // A start or an end is no sign of work, so it renews no claim that is under a name the session does not use.
        let is_working = !is_start && self.event.activity != Occasion::End;
        let held = renewal::renew_at_hook(tx, session.as_ref(), is_working)?;
        let ids = Vec::from_iter(held.iter().map(|task| task.id));
        if let Some(session) = &mut session {
            recorded.message = self.take_news(tx, session, ids.clone())?;
            tx.save_session(session)?;
            recorded.session = Some(identity::of(tx, session)?);
        }
        if matches!(self.event.activity, Occasion::CallEnds(_)) {
            recorded.message.push_str(&reminders::take(tx, &held)?);
        }
        Ok((recorded, ids, tx.now))
    }

    fn take_news(&self, tx: &Tx, session: &mut Session, held: Vec<TaskId>) -> Result<String> {
        let mut message = String::new();
        if self.can_tell {
            message = news::of_problems(tx, session)?;
            session.told.pending_problems.clear();
        }
        // News is told only once. So news of tasks waits for the main agent, and is not spent on a subagent.
        if self.can_tell && self.event.subagent.is_none()
            || session.told.tasks.is_empty() && session.told.awaited.is_empty()
        {
            message.push_str(&news::of_tasks(tx, session, &held)?);
            (session.told.head, session.told.tasks) = (tx.head()?, Vec::new());
            for id in std::mem::take(&mut session.told.awaited) {
                let request = tx.task(id)?.map(|task| tx.request(&task)).transpose()?.flatten();
                session.told.awaited.extend(request.map(|_| id));
            }
        }
        session.told.tasks.extend(held);
        session.told.tasks.sort();
        session.told.tasks.dedup();
        Ok(message)
    }
}

/// Records which of this machine's sessions have died.
pub struct ReportGoneSessions;

impl Command for ReportGoneSessions {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        let is_all_known = |reader: &Reader| {
            Ok(identity::newly_gone(reader)?.is_empty() && reader.renewed_in_the_future()?.is_empty())
        };
        if runner.read(is_all_known)? {
            return Ok(());
        }
        runner.transact(WriteKind::Renewal, session::mark_gone)
    }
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
                    && identity::liveness(reader, session) == Liveness::Live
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
        runner
            .read(|reader| Ok(session::last_registered(reader, self.host)?.map(|at| at.local(reader.zone()))))
    }
}
