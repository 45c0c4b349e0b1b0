//! Showing trails: loading each with what the store knows of its session, and putting its words and steps into lines.

pub mod conversation;
pub mod listing;
pub mod steps;

use crate::local::trail::TrailKey;
use crate::model::history::change::Scope;
use crate::model::session::{Liveness, Session};
use crate::model::task::record::STATE;
use crate::model::task::state::{State, Status};
use crate::model::time::{Span, Time};
use crate::model::trail::entry::TrailEntry;
use crate::model::trail::transcript::Transcript;
use crate::model::trail::{Step, Trail, confirming};
use crate::model::{Result, TaskId};
use crate::ops::session::liveness;
use crate::ops::task::context;
use crate::store::{Holding, Reader};

const SILENCE: Span = Span::minutes(15);

pub struct SessionTrail {
    key: TrailKey,
    /// With its liveness as of now.
    pub session: Session,
    pub trail: Trail,
    /// It has ended, died or hit a limit, or its process cannot be seen from here and it has fallen silent in mid-turn.
    pub has_stopped: bool,
    pub is_readers_own: bool,
    /// Whether the user has cleared this conversation since.
    pub is_cleared: bool,
}

impl SessionTrail {
    fn load(reader: &Reader, key: TrailKey) -> Result<Option<Self>> {
        let mut entries = reader.trail().entries(&key, reader.now);
        let Some(last) = entries.last() else { return Ok(None) };
        let name = confirming::session_in(&entries).unwrap_or(&key.0);
        let mut session = match reader.session(name)? {
            Some(session) => session,
            None => unrecorded_session(reader, name, last),
        };
        session.liveness = liveness::of(reader, &session);
        let holdings = reader.holdings_of(&session.name)?;
        follow_renumbering(&mut entries, &holdings);
        let mut trail = Trail::of(entries);
        let is_cleared = session.earlier_ids.iter().any(|id| TrailKey::of_session(&session.host, id) == key);
        // No hook has said so, if the session died in the call that claimed.
        for holding in holdings {
            if !is_cleared || holding.since <= trail.last_seen {
                trail.add_claim(holding.task, holding.since);
            }
        }

        let is_hidden = !session.machine.shares_processes_with(reader.machine().id());
        let is_silent = trail.is_in_turn && session.seen.max(trail.last_seen).plus(SILENCE) < reader.now;
        let is_halted = session.limit.is_some() || trail.stop.is_some();
        let has_stopped = session.liveness != Liveness::Live || is_halted || is_hidden && is_silent;
        let is_readers_own = reader.caller.session.as_ref().is_some_and(|own| own.name == session.name);
        Ok(Some(Self { key, session, trail, has_stopped, is_readers_own, is_cleared }))
    }

    /// A session that goes on has hooks to bring all that it lacks.
    fn needs_transcript(&self) -> bool {
        if self.is_cleared || !self.trail.is_in_turn && !self.trail.has_open_call() {
            return false;
        }
        let has_forgotten = self.is_readers_own && self.trail.has_restarted;
        // A user who refuses a call may leave the session waiting, with no hook to say so.
        let may_be_waiting = !self.is_readers_own && self.trail.has_open_call();
        self.has_stopped || has_forgotten || may_be_waiting
    }

    fn catch_up(&mut self, reader: &Reader) {
        if let Transcript::Read(end) = reader.transcripts().read(&self.session, Time::EARLIEST) {
            for mut late in self.trail.missing_from(end) {
                late.at = late.at.filter(|at| *at <= reader.now);
                self.trail.add_late(late);
            }
            self.has_stopped |= self.trail.stop.is_some();
        }
    }

    pub fn is_in_a_call(&self) -> bool {
        !self.has_stopped && !self.session.calls.is_empty()
    }

    pub fn runs_job_of(&self, step: &Step) -> bool {
        self.session.liveness == Liveness::Live
            && step.job.as_ref().is_some_and(|job| self.session.jobs.contains(job))
    }

    /// `live`, `limited`, `ended` or `gone`.
    pub fn state(&self) -> &'static str {
        let is_limited = self.session.limit.is_some() && self.session.liveness == Liveness::Live;
        if is_limited { "limited" } else { self.session.liveness.name() }
    }

    pub fn is_about(&self, task: TaskId) -> bool {
        let mut all_tasks = self
            .trail
            .steps
            .iter()
            .map(|step| &step.tasks)
            .chain(self.trail.said.iter().map(|said| &said.tasks));
        all_tasks.any(|tasks| tasks.contains(&task))
    }
}

/// The store never answered its hooks, or a power cut has taken its row.
fn unrecorded_session(reader: &Reader, name: &str, last: &TrailEntry) -> Session {
    let has_rebooted = last.at < reader.machine().booted_at();
    Session {
        name: name.to_owned(),
        tree: last.tree.clone(),
        seen: last.at,
        liveness: if has_rebooted { Liveness::Gone } else { Liveness::Live },
        ..Session::default()
    }
}

fn follow_renumbering(entries: &mut [TrailEntry], holdings: &[Holding]) {
    for task in entries.iter_mut().flat_map(|entry| &mut entry.tasks) {
        if let Some(moved) = holdings.iter().find(|holding| holding.first_number == *task) {
            *task = moved.task;
        }
    }
}

/// The trails that one view has loaded, the latest first.
#[derive(Default)]
pub struct Trails(pub Vec<SessionTrail>);

impl Trails {
    pub fn add_session(&mut self, reader: &Reader, session: &Session) -> Result<()> {
        for key in TrailKey::all_of(session) {
            self.add(reader, key)?;
        }
        Ok(())
    }

    /// Those of every session that has held it, however long ago.
    pub fn add_task(&mut self, reader: &Reader, task: TaskId) -> Result<()> {
        for session in reader.sessions_that_held(task)? {
            self.add_session(reader, &session)?;
        }
        Ok(())
    }

    /// A session may write a task's breadcrumbs and never claim it.
    pub fn add_unclaimed_work(&mut self, reader: &Reader, task: TaskId) -> Result<()> {
        const MAX_SAVES: usize = 20;
        if reader.task(task)?.is_none_or(|task| task.state.was_claimed) {
            return Ok(());
        }
        let mut saves = reader.logged_edits(&Scope::Task(task).address(STATE))?;
        saves.retain(|saved| {
            saved.edit.bytes().is_some_and(|json| State::decode(json).status == Status::InProgress)
        });
        let mut seqs = Vec::from_iter(saves.iter().rev().take(MAX_SAVES).map(|saved| saved.seq));
        seqs.extend(reader.stat(&context::breadcrumb(task))?.map(|saved| saved.seq));
        for seq in seqs {
            let Some(commit) = reader.commit(seq)? else { continue };
            let Some(session) = reader.session(&commit.actor)? else { continue };
            self.add_session(reader, &session)?;
            for from in self.0.iter_mut().filter(|from| from.session.name == session.name) {
                from.trail.add_unclaimed_work(task, commit.at);
            }
        }
        Ok(())
    }

    /// Those of the reader's work tree, back to the last few that did real work.
    pub fn add_nearby(&mut self, reader: &Reader) -> Result<()> {
        const WITH_WORK: usize = 4;
        let folder = reader.trail();
        let mut with_work = 0;
        for key in folder.sessions() {
            if folder.last_tree(&key).is_some_and(|tree| !is_here(reader, &tree)) {
                continue;
            }
            let added = self.add(reader, key)?;
            let has_ended_work =
                |from: &SessionTrail| from.has_stopped && from.trail.steps.iter().any(Step::is_real_work);
            with_work += usize::from(added.is_some_and(has_ended_work));
            if with_work == WITH_WORK {
                break;
            }
        }
        Ok(())
    }

    fn add(&mut self, reader: &Reader, key: TrailKey) -> Result<Option<&SessionTrail>> {
        if let Some(place) = self.0.iter().position(|known| known.key == key) {
            return Ok(self.0.get(place));
        }
        let Some(new) = SessionTrail::load(reader, key)? else { return Ok(None) };
        let place = self.0.partition_point(|known| known.trail.last_seen >= new.trail.last_seen);
        self.0.insert(place, new);
        Ok(self.0.get(place))
    }

    /// The latest in the reader's work tree that had a prompt and is over.
    pub fn last_conversation(&self, reader: &Reader) -> Option<&SessionTrail> {
        self.0.iter().find(|from| {
            let is_over = from.is_cleared || from.has_stopped && !from.is_readers_own;
            let is_users = from.session.parent.is_none() && from.trail.prompts().next().is_some();
            is_over && is_users && is_here(reader, &from.trail.tree)
        })
    }

    /// Reading a transcript takes time, so it is done only for the latest few that are wanted.
    pub fn catch_up(&mut self, reader: &Reader, is_wanted: impl Fn(&SessionTrail) -> bool) {
        const MAX_TRANSCRIPTS: usize = 4;
        let wanted = self.0.iter_mut().filter(|from| from.needs_transcript() && is_wanted(from));
        wanted.take(MAX_TRANSCRIPTS).for_each(|from| from.catch_up(reader));
    }
}

/// A work tree that has vanished counts too, since nobody else would be told of it.
pub fn is_here(reader: &Reader, tree: &str) -> bool {
    tree == reader.caller.tree() || reader.machine().has_vanished(tree)
}
