//! What the snapshots and hand-offs add to a report on git.

use super::git_report::GitReport;
use crate::git::{Baseline, Changes, Missing, WorkPlace};
use crate::model::text;
use crate::model::trail::output::paths_in;
use crate::model::work::WorkPath;
use crate::view::work::{cited, command_to_recover};
use crate::work::since::{KeptCopy, OpenLoss, Safekeeping};

impl GitReport {
    /// The latest loss ends up first, both as a line and as a step.
    pub(super) fn add_losses(&mut self, kept: &Safekeeping) {
        for open in kept.losses.iter().rev() {
            let loss = &open.loss;
            let cause = loss.call.as_deref().map_or(String::new(), |call| format!(" after {}", cited(call)));
            let files = WorkPath::list(&loss.paths);
            let fate = if seems_meant(open) { "undone" } else { "gone" };
            self.say_first(format!(
                "{fate}{cause}, and kept in snapshot {}: the work in {files}",
                loss.snapshot
            ));
        }
        let missed = Vec::from_iter(kept.losses.iter().filter(|open| !seems_meant(open)));
        if !missed.is_empty() {
            let commands =
                text::join(missed.iter().map(|open| command_to_recover(open.loss.snapshot)), " && ");
            self.advise(format!("unless that work was undone on purpose, bring it back with `{commands}`"));
            self.lacks_work = true;
        }
        if let Some(error) = &kept.failure {
            self.say_first(format!("left out: whether any work was lost, because {}", error.cause));
            self.advise("run `crumbfs recover` to see whether any work was lost");
        }
    }

    /// For work whose own work tree is gone, or is on another machine.
    pub(super) fn add_copy(&mut self, baseline: &Baseline, changes: &Changes, copy: &KeptCopy) {
        let place = match &baseline.tree {
            Some(tree) if changes.place == WorkPlace::Vanished => {
                format!("the work tree {tree} has vanished")
            }
            _ => "the work was done in another clone".to_owned(),
        };
        let (keeper, command) = match (&copy.snapshot, baseline.task) {
            (Some(last), None) => (format!("snapshot {}", last.id), command_to_recover(last.id)),
            (Some(last), Some(task)) => (format!("snapshot {}", last.id), format!("crumbfs recover {task}")),
            (None, task) => {
                ("its hand-off".to_owned(), format!("crumbfs recover {}", task.unwrap_or_default()))
            }
        };
        if copy.missing.is_empty() {
            self.say_first(format!("{place}, and all that {keeper} has is here"));
        } else {
            self.say_first(format!(
                "{place}, and {keeper} has work that is not here: {}",
                WorkPath::list(&copy.missing)
            ));
            // Commits are better taken as they are, and then only the rest is recovered.
            if matches!(changes.missing, Some(Missing::OnBranch { .. })) {
                self.add_missing(changes, &Safekeeping::default());
            }
            self.advise(format!("bring that work here with `{command}`"));
            self.lacks_work = true;
        }
        if copy.snapshot.is_none() && copy.at < baseline.at {
            self.say(
                "that hand-off is older than this record, so any later work is only on the other machine",
            );
            self.advise(format!(
                "ask the user to run `crumbfs handoff {}` there again",
                baseline.task.unwrap_or_default()
            ));
        }
    }
}

/// Whether the call named each of the files, as `git restore app.py` does, and no record rests on that work.
fn seems_meant(open: &OpenLoss) -> bool {
    let named = paths_in(open.loss.call.as_deref().unwrap_or_default());
    let is_named = |lost: &WorkPath| named.iter().any(|path| WorkPath::from(path.as_str()) == *lost);
    !open.was_counted_on && open.loss.paths.iter().all(is_named)
}
