//! Noticing what has become of sessions whose hooks have fallen silent.

use crate::commands::work::keeping;
use crate::commands::{Command, Runner, WriteKind};
use crate::model::claim::Claim;
use crate::model::session::Session;
use crate::model::session::event::UsageLimit;
use crate::model::time::Span;
use crate::model::trail::KEPT;
use crate::model::{Result, TaskId};
use crate::ops::claim::{self, renewal};
use crate::ops::session::{limits, liveness};
use crate::store::Reader;

/// Records which of this machine's sessions have died, or have stopped at a limit with no hook. It also restarts each
/// lease that a change of the server's clock would keep from running out.
pub struct TendSessions;

/// The part of that which a start hook needs, since there may be no mount to do it.
pub struct NoticeLimits;

impl Command for NoticeLimits {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        let limited = runner.read(|reader| Ok(limits::unreported(reader, &reader.live_sessions()?, KEPT)))?;
        record_limits(runner, &limited)
    }
}

fn record_limits(runner: &Runner, limited: &[(Session, UsageLimit)]) -> Result<()> {
    for (session, limit) in limited {
        runner.transact(WriteKind::Renewal, |tx| limits::record(tx, session, *limit))?;
    }
    Ok(())
}

impl Command for TendSessions {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        /// A few times as long as from one run to the next.
        const RECENTLY: Span = Span(5);
        let (limited, gone, has_future_leases) = runner.read(|reader| {
            let live = reader.live_sessions()?;
            let has_future_leases = !renewal::renewed_in_the_future(reader)?.is_empty();
            Ok((
                limits::unreported(reader, &live, RECENTLY),
                liveness::newly_gone(reader, live),
                has_future_leases,
            ))
        })?;
        record_limits(runner, &limited)?;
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
