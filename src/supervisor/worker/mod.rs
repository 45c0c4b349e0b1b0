//! A worker's process: one attempt at one task.

mod agent;
mod log;
mod minder;
mod program;
mod reporting;
mod script;

use std::io::{self, BufRead};
use std::path::Path;
use std::time::{Duration, Instant};

use self::log::AttemptLog;
use self::minder::Minder;
use self::reporting::report;
use super::protocol::{Order, WorkerReport};
use crate::commands::Runner;
use crate::commands::run::job::{Job, stopped};
use crate::model::run::ending::{Ending, Setback, Suspect};
use crate::model::secrets::KnownValues;
use crate::model::{Kind, Result};
use crate::platform::{process_tree, processes};

/// How long the store may keep an attempt from being concluded. After that, a supervisor concludes it.
const PATIENCE: Duration = Duration::from_secs(60);

/// What only the command line can do for a worker.
pub struct Outfit<'o> {
    /// Opens the store for a caller in this folder.
    pub open_in: &'o dyn Fn(&Path) -> Result<Runner>,
    /// Mounts in this worktree, where that can be done.
    pub mount: &'o dyn Fn(&Path),
    /// Ends any mount in this worktree.
    pub end_mount: &'o dyn Fn(&Path),
    /// The secrets in its environment.
    pub known: KnownValues,
}

pub fn work(outfit: &Outfit) -> Result<()> {
    let line = io::stdin().lock().lines().next().and_then(io::Result::ok).unwrap_or_default();
    let order: Order = serde_json::from_str(&line).map_err(|error| {
        Kind::Invalid.because(format!("this is no order for a worker: {error}"), "use `crumbfs run`")
    })?;
    let minder = Minder::listen(order.timeout);
    let job = match Job::take(order.job.clone(), &order.agent.name, processes::this_one(), outfit.open_in) {
        Ok(job) => job,
        Err(error) => {
            report(WorkerReport::NotTaken(error));
            return Ok(());
        }
    };
    minder.while_minding(&job, || {
        let last_log = job.last_log();
        let log = AttemptLog::new(&job, &outfit.known);
        let outcome = attempt(&order, &job, &minder, &log, outfit, last_log);
        let ending = match outcome {
            Ok(Ending::Review(review)) if review.obstacle == Some(stopped()) => Ending::Stopped,
            Ok(Ending::Failed(_)) | Err(_) if minder.must_stop() => Ending::Stopped,
            Ok(Ending::Failed(setback)) => {
                Ending::Failed(Setback { cause: log.masked(&setback.cause), ..setback })
            }
            Ok(ending) => ending,
            Err(error) => Ending::failure(log.masked(&error.cause), Suspect::Surroundings),
        };
        if let Ending::Failed(setback) = &ending {
            log.add_heading(&format!("the attempt has failed: {}", setback.cause));
        }
        log.flush();
        // A git hook may have left something running.
        process_tree::end_descendants();
        (outfit.end_mount)(job.folder());
        conclude(&job, &ending)
    })
}

fn attempt(
    order: &Order,
    job: &Job,
    minder: &Minder,
    log: &AttemptLog,
    outfit: &Outfit,
    last_log: Option<String>,
) -> Result<Ending> {
    let run_script = |script: &str, folder: &Path| script::run(script, folder, order, minder, log);
    if !job.is_finished()? {
        report(WorkerReport::Doing("getting its worktree ready".to_owned()));
        if let Some(ending) = job.get_ready(&run_script)? {
            return Ok(ending);
        }
        // A host's sandbox may keep its agent from the store, and its hooks, which would mount, may not run.
        if order.agent.host().is_some() {
            (outfit.mount)(job.folder());
        }
        let prompt = job.prompt(last_log)?;
        let record = job.record()?;
        if minder.must_stop() {
            return Err(stopped());
        }
        report(WorkerReport::Began { tree: record.tree, attempt: record.failures.saturating_add(1) });
        let stamp = job.stamp()?;
        let exit = agent::run(order, job, &prompt, minder, log);
        (outfit.end_mount)(job.folder());
        let exit = exit?;
        if let Some(ending) = job.judge(&exit, stamp)? {
            return Ok(ending);
        }
        report(WorkerReport::Proven);
        if let Some(denial) = exit.denial {
            report(WorkerReport::Advice(format!("It has finished a task all the same, but {denial}.")));
        }
    }
    report(WorkerReport::Doing("committing".to_owned()));
    job.settle(&run_script)
}

fn conclude(job: &Job, ending: &Ending) -> Result<()> {
    let began = Instant::now();
    loop {
        match job.conclude(ending) {
            Err(error)
                if error.kind.is_system_failure() && job.folder().exists() && began.elapsed() < PATIENCE =>
            {
                std::thread::sleep(Duration::from_secs(1))
            }
            concluded => {
                concluded?.into_iter().for_each(|conclusion| report(WorkerReport::Concluded(conclusion)));
                return Ok(());
            }
        }
    }
}
