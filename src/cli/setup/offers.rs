//! Offering to bring in the tasks that a project has already: those on its remote, or in its trackers and plans.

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
        match &on_remote {
            None => {}
            Some(tracker @ RemoteTracker::NoAnswer(_)) => report.next.push(tracker.to_string()),
            Some(tracker @ RemoteTracker::Found(remote)) => {
                let Some(pulled) = self.offer_pull(remote) else {
                    // The remote may have these plans' tasks already. Importing before a pull would duplicate them.
                    return report.next.push(tracker.to_string());
                };
                report.brought.push(pulled);
            }
        }
        for source in sources_in(&self.project.top) {
            let offer = self.offer(&source, report);
            report.sources.extend(offer);
        }
    }

    /// Returns what the pull said, if it was wanted and has worked.
    fn offer_pull(&self, remote: &str) -> Option<String> {
        let runner =
            self.if_wanted(&format!("This project's tasks are on the remote {remote}. Pull them?"))?;
        match runner.run(SyncRemote::pull_from(remote.to_owned())) {
            Ok(pulled) => Some(pulled.to_string()),
            Err(error) => {
                self.output.warnings(&[error]);
                None
            }
        }
    }

    /// `None` if the source has no task that is not in the store.
    fn offer(&self, source: &Path, report: &mut SetupReport) -> Option<Offer> {
        let name = paths::with_slashes(source).into_owned();
        let mut offer = Offer { path: name, new_tasks: 0, imported: false, error: None };
        if let Err(error) = self.import_if_wanted(&self.project.top.join(source), &mut offer, report) {
            report.next.push(format!("{} cannot be imported: {error}", offer.path));
            return Some(Offer { error: Some(error), ..offer });
        }
        if offer.new_tasks == 0 { None } else { Some(offer) }
    }

    fn import_if_wanted(&self, path: &Path, offer: &mut Offer, report: &mut SetupReport) -> Result<()> {
        offer.new_tasks = self.count_new_tasks(path)?;
        if offer.new_tasks == 0 {
            return Ok(());
        }
        let name = &offer.path;
        let tasks = text::count(offer.new_tasks, "task");
        let Some(runner) = self.if_wanted(&format!("Import {tasks} from {name}?")) else {
            let is_at_top = paths::canonical(Path::new(".")).is_ok_and(|here| here == self.project.top);
            let typed = if is_at_top { name.into() } else { path.to_string_lossy() };
            let typed = text::shell_word(&typed);
            report.next.push(format!("To import {tasks} from {name}, run `crumbfs import {typed}`."));
            return Ok(());
        };
        let imported = runner.run(Import { path: path.to_owned(), ..Import::default() })?;
        report.brought.push(format!("Imported {name}. {imported}"));
        offer.imported = true;
        Ok(())
    }

    fn count_new_tasks(&self, path: &Path) -> Result<usize> {
        let Some(runner) = self.runner else { return Ok(Source::read(path)?.steps()) };
        let preview = runner.run(Import { path: path.to_owned(), dry_run: true, ..Import::default() })?;
        Ok(preview.report.created)
    }

    /// Asks the person at the terminal, and returns the runner on a yes. With no terminal, the answer is no.
    fn if_wanted(&self, question: &str) -> Option<&Runner> {
        let is_wanted = !self.dry_run && self.output.has_person() && self.output.confirms(question);
        self.runner.filter(|_| is_wanted)
    }
}
