//! Offering to bring in the tasks that a project has already: those on its remote, or in its trackers and plans.

use std::io::{self, IsTerminal};
use std::path::Path;

use super::report::{Offer, SetupReport};
use crate::cli::output::Output;
use crate::cli::project::Project;
use crate::commands::Runner;
use crate::commands::exchange::Import;
use crate::commands::exchange::sync::{RemoteTracker, SyncRemote};
use crate::exchange::import::{Source, sources_in};
use crate::model::{Result, text};
use crate::platform::paths;

pub struct Offers<'a> {
    pub project: &'a Project,
    /// `None` in a dry run with no store.
    pub runner: Option<&'a Runner>,
    pub dry_run: bool,
    pub output: &'a Output,
}

impl Offers<'_> {
    pub fn make(&self, on_remote: Option<RemoteTracker>, report: &mut SetupReport) {
        if let Some(tracker) = on_remote {
            let pulled = match &tracker {
                RemoteTracker::Found(remote) => self
                    .if_wanted(&format!("This project's tasks are on the remote {remote}. Pull them?"))
                    .map(|runner| runner.run(SyncRemote::pull_from(remote.clone()))),
                RemoteTracker::NoAnswer(_) => None,
            };
            match pulled {
                Some(Ok(pulled)) => report.brought.push(pulled.to_string()),
                failed => {
                    self.output.warnings(failed.and_then(Result::err).as_slice());
                    report.next.push(tracker.to_string());
                    // The remote may have these plans' tasks already. Importing before a pull would duplicate them.
                    if matches!(tracker, RemoteTracker::Found(_)) {
                        return;
                    }
                }
            }
        }
        for source in sources_in(&self.project.top) {
            let offer = self.offer(&source, report);
            report.sources.extend(offer);
        }
    }

    /// `None` if the source has no task that is not in the store.
    fn offer(&self, source: &Path, report: &mut SetupReport) -> Option<Offer> {
        let (path, name) = (self.project.top.join(source), paths::with_slashes(source).into_owned());
        let import = |runner: &Runner, dry_run| {
            runner.run(Import { path: path.clone(), dry_run, ..Import::default() })
        };
        let counted = match self.runner {
            Some(runner) => import(runner, true).map(|imported| imported.report.created),
            None => Source::read(&path).map(|source| source.steps()),
        };
        let (new_tasks, mut imported) = (counted.clone().unwrap_or(0), false);
        let tasks = text::count(new_tasks, "task");
        let error = counted.err().or_else(|| {
            let runner =
                (new_tasks > 0).then(|| self.if_wanted(&format!("Import {tasks} from {name}?")))??;
            let done =
                import(runner, false).inspect(|done| report.brought.push(format!("Imported {name}. {done}")));
            imported = done.is_ok();
            done.err()
        });
        match &error {
            Some(error) => report.next.push(format!("{name} cannot be imported: {error}")),
            None if new_tasks == 0 => return None,
            None if imported => {}
            None => {
                let is_at_top = paths::canonical(Path::new(".")).is_ok_and(|here| here == self.project.top);
                let typed = if is_at_top { name.as_str().into() } else { path.to_string_lossy() };
                report.next.push(format!(
                    "To import {tasks} from {name}, run `crumbfs import {}`.",
                    text::shell_word(&typed)
                ));
            }
        }
        Some(Offer { path: name, new_tasks, imported, error })
    }

    /// Asks the person at the terminal, and returns the runner on a yes. With no terminal, the answer is no.
    fn if_wanted(&self, question: &str) -> Option<&Runner> {
        let has_person = io::stdin().is_terminal() && io::stderr().is_terminal() && !self.output.json;
        let runner = self.runner.filter(|_| has_person && !self.dry_run)?;
        self.output.prompt(format_args!("{question} [y/N] "));
        let answer = io::stdin().lines().next()?.ok()?;
        matches!(answer.trim().to_lowercase().as_str(), "y" | "yes").then_some(runner)
    }
}
