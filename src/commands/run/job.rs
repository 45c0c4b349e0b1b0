//! One attempt at one task, from its claim to its conclusion.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Conclusion, Yard};
use crate::commands::views::ShowResume;
use crate::commands::work::Workspace;
use crate::commands::work::keeping::{Taker, session_key};
use crate::commands::{Runner, WriteKind};
use crate::model::graph::TaskSource;
use crate::model::run::ending::{AgentExit, Ending, Yield};
use crate::model::run::{Attempt, RunRecord, WORKER_HOST};
use crate::model::session::event::UsageLimit;
use crate::model::session::machine::Process;
use crate::model::session::{Liveness, Session};
use crate::model::task::state::Status;
use crate::model::time::{Span, Time};
use crate::model::work::{SnapshotMoment, WorkPath};
use crate::model::{Error, Kind, Result, TaskId};
use crate::ops::run::ending::{self, AttemptEnd};
use crate::ops::run::taking::{self, NewWorker};
use crate::ops::run::{attempt, referring};
use crate::ops::session::{liveness, tracing};
use crate::ops::task;
use crate::store;
use crate::view::run::{LOG_BYTES, RunPrompt};
use crate::work::run::TaskWorktree;

/// Runs a shell command in a folder. Returns its exit code, and the end of what it printed with secrets masked.
pub type RunScript<'r> = &'r dyn Fn(&str, &Path) -> Result<(u8, String)>;

/// What a [`RunScript`] returns if the run has stopped, or the task is lost.
pub fn stopped() -> Error {
    Kind::Busy.because("the attempt was stopped", "start the run again")
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JobOrder {
    /// The id of the worker's session.
    pub id: String,
    pub task: TaskId,
    /// For a task that has none from an earlier attempt.
    pub target: String,
    pub yard: Yard,
    pub lands: bool,
    pub max_failures: u32,
}

impl JobOrder {
    pub fn new_id() -> Result<String> {
        Ok(format!("{:016x}", store::random()?))
    }
}

pub struct Job {
    pub(super) order: JobOrder,
    /// In the worktree, and in the worker's session.
    pub(super) runner: Runner,
    pub(super) worktree: TaskWorktree,
    /// The name of that session, and of the claim.
    pub name: String,
    /// Whether the task may have work from before, which this new worktree lacks.
    pub(super) may_have_work_elsewhere: bool,
}

/// What the store shows of an attempt under way.
#[derive(Clone, Default)]
pub struct JobPulse {
    pub is_lost: bool,
    /// When a hook of its agent's last ran.
    pub last_hook: Option<Time>,
    pub is_in_a_call: bool,
    /// What a hook has reported of its agent's latest session.
    pub limit: Option<UsageLimit>,
}

impl Job {
    /// `open_in` opens the store for a caller in this folder. It fails with [`Kind::NoneReady`] if the task has been
    /// taken or closed meanwhile.
    pub fn take(
        order: JobOrder,
        agent: &str,
        process: Option<Process>,
        open_in: &dyn Fn(&Path) -> Result<Runner>,
    ) -> Result<Self> {
        let id = order.task;
        let turn = order.yard.wait_for_turn()?;
        let (earlier, was_claimed) = open_in(&order.yard.home)?.read(|reader| {
            taking::check_still_ready(reader, id)?;
            Ok((reader.run_record(id)?, task::live(reader, id)?.state.was_claimed))
        })?;
        let target = &order.yard.target_of(earlier.as_ref(), &order.target)?;
        let earlier_here = earlier.as_ref().filter(|earlier| order.yard.has(&earlier.tree));
        let found = earlier_here.and_then(|earlier| turn.find(earlier, target));
        let may_have_work_elsewhere = found.is_none() && was_claimed;
        let worktree = match found {
            Some(worktree) => worktree,
            None => turn.make(id, target, earlier_here)?,
        };
        let place = RunRecord {
            target: worktree.target.clone(),
            branch: worktree.branch.clone(),
            tree: worktree.tree(),
            ..RunRecord::default()
        };
        let runner = open_in(&worktree.repository.top)?;
        let worker = NewWorker { id: &order.id, process, agent, place: &place };
        let session = runner.transact(WriteKind::Durable, |tx| {
            let session = taking::take(tx, id, &worker)?;
            tracing::as_caller(tx, &session)
        })?;
        worktree.drop_stale_locks();
        let name = session.name.clone();
        Ok(Self { order, runner: runner.in_session(Some(session)), worktree, name, may_have_work_elsewhere })
    }

    pub fn folder(&self) -> &Path {
        &self.worktree.repository.top
    }

    pub fn record(&self) -> Result<RunRecord> {
        Ok(self.runner.read(|reader| reader.run_record(self.order.task))?.unwrap_or_default())
    }

    pub(super) fn attempt(&self) -> Result<Attempt> {
        let ended =
            || Kind::Busy.because("the attempt has been ended by another run", "there is nothing to do");
        self.runner.read(attempt::of_caller)?.ok_or_else(ended)
    }

    /// `None` while the trail is off, since a log quotes what agents say and do.
    fn log(&self) -> Option<PathBuf> {
        let side_files = self.runner.store().side_files();
        side_files.trail().is_on().then(|| side_files.run_logs().path(self.order.task, &self.name))
    }

    /// The lines must be masked. A full disk costs only the log.
    pub fn add_to_log(&self, lines: &str) {
        if let Some(log) = self.log() {
            let _ = self.runner.store().side_files().run_logs().append(&log, lines);
        }
    }

    /// The end of the last attempt's log. Ask before anything is added to this one's.
    pub fn last_log(&self) -> Option<String> {
        self.runner.store().side_files().run_logs().last_lines(self.order.task, LOG_BYTES)
    }

    /// Whether an earlier attempt was stopped after its agent had finished, so that no agent is needed.
    pub fn is_finished(&self) -> Result<bool> {
        Ok(self.record()?.finished == Some(self.worktree.head()?) && self.worktree.is_clean()?)
    }

    /// A merge is no new work, so what a reviewer has seen moves on with it.
    pub(super) fn catch_up(&self) -> Result<Vec<WorkPath>> {
        let was_reviewed = self.record()?.reviewed == Some(self.worktree.head()?);
        let conflicts = self.worktree.catch_up()?;
        if was_reviewed {
            let head = self.worktree.head()?;
            self.change_record(|record| record.reviewed = Some(head.clone()))?;
        }
        Ok(conflicts)
    }

    pub(super) fn change_record(&self, change: impl Fn(&mut RunRecord)) -> Result<()> {
        self.runner.transact(WriteKind::Durable, |tx| {
            tx.event("noted", format!("#{}: its work", self.order.task));
            crate::ops::run::change_record(tx, self.order.task, &change).map(drop)
        })
    }

    pub fn prompt(&self, last_log: Option<String>) -> Result<String> {
        let prompt = RunPrompt {
            attempt: &self.attempt()?,
            record: &self.record()?,
            changed: self.worktree.changed_files()?,
            conflicts: self.worktree.marked_conflicts()?,
            unmarked_conflicts: self.worktree.unmarked_conflicts()?,
            last_log,
            resume: self.runner.run(ShowResume {})?,
        };
        Ok(prompt.text())
    }

    pub fn pulse(&self) -> Result<JobPulse> {
        self.runner.read(|reader| {
            let task = reader.task(self.order.task)?;
            let is_held = match &task {
                Some(task) => task.state.status != Status::Paused && attempt::is_callers(reader, task)?,
                None => false,
            };
            let mut pulse = JobPulse { is_lost: !is_held, ..JobPulse::default() };
            let Some(began) = reader.caller.session.as_ref().map(|session| session.began) else {
                return Ok(pulse);
            };
            // The latest comes last.
            for session in
                reader.sessions_since(began)?.iter().rev().filter(|session| session.parent.is_some())
            {
                if !tracing::as_caller(reader, session)?.acts_for.contains(&self.name) {
                    continue;
                }
                pulse.last_hook = Some(session.seen);
                pulse.is_in_a_call |= liveness::of(reader, session) == Liveness::Live
                    && liveness::busy_until(reader, session) == Some(reader.now);
                if session.parent.as_ref() == Some(&self.name) {
                    pulse.limit = session.limit;
                }
            }
            Ok(pulse)
        })
    }

    /// Renews the lease, and returns its length.
    pub fn renew(&self) -> Result<Span> {
        self.runner.transact(WriteKind::Renewal, |tx| {
            if let Some(session) = tx.session_to_change(&self.name)? {
                tx.save_session(&Session { seen: tx.now, ..session })?;
            }
            let holder = tx.task(self.order.task)?.and_then(|task| task.state.holder);
            if let Some(holder) = holder.filter(|holder| holder.is_named(&self.name)) {
                tx.renew_lease(self.order.task, &holder)?;
            }
            Ok(tx.lease_settings()?.lease)
        })
    }

    /// For [`judge`](Self::judge). Take it just before the agent starts.
    pub fn stamp(&self) -> Result<u64> {
        self.worktree.stamp()
    }

    /// Call it once no process of the agent's is left. `None` if its work is to be tested next.
    pub fn judge(&self, exit: &AgentExit, stamp: u64) -> Result<Option<Ending>> {
        self.worktree.drop_stale_locks();
        self.take_snapshot();
        if self.pulse()?.is_lost {
            return Ok(Some(Ending::Lost));
        }
        let id = self.order.task;
        let status = self.runner.read(|reader| task::live(reader, id))?.state.status;
        let is_as_reviewed =
            self.record()?.reviewed == Some(self.worktree.head()?) && self.worktree.is_clean()?;
        let left = Yield {
            has_work: !is_as_reviewed && self.worktree.has_work()?,
            has_written: self.stamp()? != stamp,
            is_parent: !self.runner.read(|reader| reader.children(id))?.is_empty(),
        };
        let attempt = self.attempt()?;
        let ending = exit.judge(&attempt, status, left);
        let is_unconfirmed = attempt.finish.is_none() && left.has_work && !left.has_written;
        if ending.is_none() && self.record()?.is_unconfirmed != is_unconfirmed {
            self.change_record(|record| record.is_unconfirmed = is_unconfirmed)?;
        }
        Ok(ending)
    }

    /// For an agent that has no hooks, or was killed in a call.
    pub(super) fn take_snapshot(&self) {
        let taker = Taker {
            at: self.runner.now(),
            moment: SnapshotMoment::AfterCall,
            session_key: Some(session_key(WORKER_HOST, &self.order.id)),
            session: Some(self.name.clone()),
            tasks: Some(vec![self.order.task]),
            call: None,
            call_tasks: vec![self.order.task],
        };
        let _ = Workspace::of(&self.runner).and_then(|workspace| workspace.take_for_hook(&taker, |_| false));
    }

    /// `None` if another run has ended the attempt already.
    pub fn conclude(&self, ending: &Ending) -> Result<Option<Conclusion>> {
        let end = AttemptEnd {
            ending,
            max_failures: self.order.max_failures,
            has_work: self.worktree.has_work().unwrap_or(true),
            log: self.log().filter(|log| log.exists()).map(|log| log.display().to_string()),
        };
        conclude(&self.runner, &end)
    }
}

/// `runner` is in the worker's session.
pub(super) fn conclude(runner: &Runner, end: &AttemptEnd) -> Result<Option<Conclusion>> {
    runner.transact(WriteKind::Durable, ending::restore_test)?;
    let added = runner.read(attempt::of_caller)?.map(|attempt| attempt.added).unwrap_or_default();
    let conclusion = runner.transact(WriteKind::Durable, |tx| ending::conclude(tx, end))?;
    // One that is missed here is referred when it is ready.
    for id in added {
        let _ = runner.in_session(None).transact(WriteKind::Durable, |tx| referring::refer(tx, id));
    }
    Ok(conclusion)
}
