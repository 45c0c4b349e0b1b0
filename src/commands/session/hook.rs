//! Recording a hook in the store, and handing it its session's news.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::commands::{Command, Runner, WriteKind};
use crate::local::trail::TrailKey;
use crate::model::caller::CallerSession;
use crate::model::claim::Claim;
use crate::model::session::event::{Event, Occasion};
use crate::model::session::machine::Process;
use crate::model::session::told::Receipt;
use crate::model::session::{Liveness, Session};
use crate::model::time::Time;
use crate::model::{Kind, Result, TaskId};
use crate::ops::claim::{ahead, renewal};
use crate::ops::run::attempt;
use crate::ops::session::{self, hooks, reminders, waking};
use crate::store::{Reader, Reads, Tx};
use crate::view::session::bulletin::{Audience, Bulletin};
use crate::view::session::news;

/// Records one hook, renews its session's leases, and takes that session's news.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecordHook {
    pub event: Event,
    /// Whether the host shows this hook's output to the model.
    pub can_tell: bool,
    /// The hook's own, if it can tell.
    pub process: Option<Process>,
    /// After this nobody waits for the result.
    #[serde(skip)]
    pub deadline: Option<Instant>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Recorded {
    pub session: Option<CallerSession>,
    /// The tasks whose leases the session keeps alive.
    pub tasks: Vec<TaskId>,
    /// Those that it held at its last hook, and holds no longer.
    pub left_tasks: Vec<TaskId>,
    /// Whether it holds other tasks than at its last hook.
    pub has_other_tasks: bool,
    /// By the store's clock.
    pub at: Time,
    /// News, briefings and reminders.
    pub message: String,
    /// To hand in with [`AcceptReceipt`], once the message is printed.
    pub receipt: Option<Receipt>,
    /// Whether the call must not run before its model has read the message.
    pub denies_call: bool,
    pub has_overtaken_call: bool,
    /// For the end of a call, when that began.
    pub call_began: Option<Time>,
    /// At a start: the trails that must stay, however many sessions have come since.
    pub needed_trails: Option<Vec<TrailKey>>,
    /// At a turn's end: whether a person's reply should wake the session.
    pub awaits_reply: bool,
    /// Whether a run has just started this host, with the resume in its prompt.
    pub has_resume: bool,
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
        let mut recorded = Recorded { at: tx.now, ..Recorded::default() };
        let mut was_limited = false;
        let mut session = None;
        if let Some(mut found) = hooks::session_of(tx, &self.event)? {
            if !found.accept_hook(&self.event, tx.now) {
                return Ok(Recorded { is_repeat: true, ..recorded });
            }
            was_limited = found.limit.is_some();
            if let Occasion::CallEnds(id) = &self.event.occasion {
                let call = found.calls.iter().find(|call| call.id == *id);
                recorded.call_began = call.map(|call| call.began.on_clock_of(&tx.moment()));
            }
            hooks::follow(tx, &mut found, &self.event)?;
            recorded.has_overtaken_call = hooks::notice_overtaken_calls(&mut found, &self.event);
            let traced = session::tracing::as_caller(tx, &found)?;
            tx.act_in(traced.clone());
            recorded.session = Some(traced);
            session = Some(found);
        }
        if self.event.is_start() {
            renewal::restart_those_in_the_future(tx)?;
            recorded.needed_trails = Some(needed_trails(tx)?);
        }
        let claims = renewal::at_hook(tx, session.as_ref(), self.event.is_work())?;
        recorded.tasks = claims.iter().map(|claim| claim.task).collect();
        match &mut session {
            Some(session) => {
                let own_claims = claims.iter().filter(|claim| !claim.is_guessed());
                if let Some(latest) = own_claims.max_by_key(|claim| claim.holder.since) {
                    session.last_name = Some(latest.holder.name.clone());
                }
                self.take_news(tx, session, &claims, was_limited, &mut recorded)?;
                if self.event.occasion == Occasion::TurnEnds && self.event.subagent.is_none() {
                    recorded.awaits_reply = waking::awaits_reply(tx, session)?;
                }
                tx.save_session(session)?;
                if self.event.is_start() {
                    recorded.has_resume = join_attempt(tx, session)?;
                }
            }
            None => recorded.add(Bulletin::of_reminders(tx, &recorded.tasks, self.audience(false))?),
        }
        Ok(recorded)
    }

    fn take_news(
        &self,
        reader: &Reader,
        session: &mut Session,
        claims: &[Claim],
        was_limited: bool,
        recorded: &mut Recorded,
    ) -> Result<()> {
        let held = &recorded.tasks;
        let known = session.told.tasks.clone();
        recorded.left_tasks = known.iter().filter(|id| !held.contains(id)).copied().collect();
        let has_lost_task = !recorded.left_tasks.is_empty();
        recorded.has_other_tasks = has_lost_task || known.len() != held.len();
        if !self.event.is_start() {
            let returned = news::brought_back(reader, session, held)?;
            session.told.add_tasks(&returned);
        }
        let is_call =
            matches!(self.event.occasion, Occasion::CallBegins { .. }) && self.event.subagent.is_none();
        let must_warn = was_limited && has_lost_task && is_call;
        let mut audience = self.audience(must_warn);
        if session.told.teller.as_ref().is_some_and(|teller| !reader.has_died(teller)) && !must_warn {
            audience = Audience::Nobody;
        }

        let bulletin = Bulletin::load(reader, session, claims, audience)?;
        session.told.add_tasks(held);
        if bulletin.text.is_empty() {
            session.told.accept(&bulletin.receipt);
        } else {
            session.told.teller.clone_from(&self.process);
        }
        recorded.denies_call = must_warn && bulletin.tells_of_loss;
        recorded.add(bulletin);
        Ok(())
    }

    fn audience(&self, must_warn: bool) -> Audience {
        let is_after_call = matches!(self.event.occasion, Occasion::CallEnds(_));
        match self.event.subagent {
            _ if self.event.is_start() => Audience::ReaderOfResume,
            _ if !self.can_tell && !must_warn => Audience::Nobody,
            Some(_) => Audience::Subagent { is_after_call },
            None => Audience::MainAgent { is_after_call },
        }
    }
}

impl Recorded {
    /// Those that the session held before or after its call.
    pub fn tasks_of_call(&self) -> Vec<TaskId> {
        [&self.tasks[..], &self.left_tasks].concat()
    }

    fn add(&mut self, bulletin: Bulletin) {
        if !bulletin.text.is_empty() {
            self.message = bulletin.text;
            self.receipt = Some(bulletin.receipt);
        }
    }
}

/// A session that acts for a run's worker counts as having held its task, so that its trail is found. Returns whether it
/// is new, and that worker's own agent.
fn join_attempt(tx: &mut Tx, session: &Session) -> Result<bool> {
    let Some(attempt) = attempt::of_caller(tx)? else { return Ok(false) };
    tx.add_holding(attempt.task, Some(&session.name))?;
    let is_own_agent = attempt.agent == session.host && session.parent.as_deref() == tx.caller.worker();
    Ok(is_own_agent && session.began == tx.now)
}

/// Those of the outstanding tasks, and of the sessions that died in a call.
fn needed_trails(reader: &Reader) -> Result<Vec<TrailKey>> {
    let mut sessions = reader.sessions_here(Liveness::Gone)?;
    sessions.retain(|session| !session.calls.is_empty());
    sessions.extend(reader.sessions_that_held_outstanding_tasks()?);
    Ok(sessions.iter().flat_map(TrailKey::all_of).collect())
}

/// Marks news as told, now that a hook has printed it.
#[derive(Clone, Serialize, Deserialize)]
pub struct AcceptReceipt {
    pub session: Option<String>,
    pub receipt: Receipt,
}

impl Command for AcceptReceipt {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        let ahead =
            runner.store().write_ahead(runner.caller(), Reads::Snapshot, |tx| self.accept(tx).map(Some))?;
        match ahead {
            Some(()) => Ok(()),
            None => runner.transact(WriteKind::Renewal, |tx| self.accept(tx)),
        }
    }
}

impl AcceptReceipt {
    /// Like the hook itself, it may run ahead of a server's write lock.
    fn accept(&self, tx: &mut Tx) -> Result<()> {
        reminders::mark_given(tx, &self.receipt.reminders)?;
        let Some(name) = &self.session else { return Ok(()) };
        let Some(session) = tx.session(name)? else { return Ok(()) };
        let mut session = tx.reread_to_change(session)?;
        session.told.accept(&self.receipt);
        session.told.teller = None;
        tx.save_session(&session)
    }
}
