//! The `Recovery:` line, which follows from the facts above it.

use super::layout::sequence;
use super::task::ActiveTask;
use crate::model::task::breadcrumb::Recovery;
use crate::model::task::state::Status;
use crate::model::text;
use crate::view::claim::ClaimView;
use crate::view::reach::Reach;

impl ActiveTask {
    /// Whether git or the trail shows work that is newer than the last record.
    pub(super) fn has_unrecorded_work(&self) -> bool {
        self.git.has_work || self.trail.iter().any(|activity| activity.has_work)
    }

    /// What must be settled before the work can go on, or count as finished.
    fn first_steps(&self) -> Vec<String> {
        let id = self.task.id;
        let reread =
            self.changed.defined_by.as_ref().map(|_| {
                format!("read {} again, and fit the work to what it says now", self.source("task.md"))
            });
        let failed_here = self.trail.last().is_some_and(|activity| activity.failed.is_some());
        // Newer work may have mended the build.
        let build = (self.is_build_failing && !failed_here)
            .then(|| "run the build, and mend it if it still fails".to_owned());
        let trail = self.trail.last().into_iter().flat_map(|activity| activity.steps(&self.git));
        let answer =
            self.changed.answered_by.as_ref().map(|_| "do as the answer in the notes says".to_owned());
        let verify = self.proof.has_failed().then(|| format!("make `crumbfs verify {id}` pass"));
        self.git
            .steps
            .iter()
            .cloned()
            .chain(reread)
            .chain(answer)
            .chain(trail)
            .chain(build)
            .chain(verify)
            .collect()
    }

    pub(super) fn decide(&self) -> Recovery {
        let is_held =
            self.needs_claim && self.claim.as_ref().is_some_and(|claim| !claim.lapsed && !claim.gone);
        match self.recorded {
            _ if self.task.awaits.is_some() => Recovery::Wait,
            _ if is_held => Recovery::Held,
            _ if !self.waits.is_empty() || matches!(self.task.status, Status::Blocked | Status::Paused) => {
                Recovery::Wait
            }
            Recovery::Start if self.has_unrecorded_work() => Recovery::Continue,
            Recovery::Finish if !self.first_steps().is_empty() || self.open_children > 0 => {
                Recovery::Continue
            }
            recorded => recorded,
        }
    }

    pub(super) fn advice(&self) -> String {
        let id = self.task.id;
        let mut steps = self.first_steps();
        if !self.changed.noted_by.is_empty() {
            steps.insert(0, "read the new notes, which may change what follows".to_owned());
        }
        let (access, definition) = (self.access, self.source("task.md"));
        let record = |verb: &str| {
            access
                .advise(format!("{verb} tasks/{id}/progress"), format_args!("write tasks/{id}/progress TEXT"))
        };
        let last = match (self.recovery, self.recorded) {
            (Recovery::Held, _) => return self.advice_when_held(),
            (Recovery::Wait, _) => return self.advice_when_waiting(),
            (Recovery::Start, _) => format!("read {definition}, plan, {}.", record("write")),
            (Recovery::Continue, Recovery::Start) => format!(
                "do not start afresh: read {definition}, see what of the above is its work, do only what is left, {}.",
                record("write")
            ),
            (Recovery::Continue, Recovery::Finish) if self.open_children > 0 => {
                format!("it cannot close before its children, which {} lists.", self.source("summary"))
            }
            (_, Recovery::Finish) => {
                let commit = if self.git.has_uncommitted { "see that its files are committed, " } else { "" };
                let end = match self.proof.needs_review {
                    true => access.advise(
                        format!("write `review: TEXT` to tasks/{id}/status"),
                        format_args!("review {id} TEXT"),
                    ),
                    false if access == Reach::Files => format!("`rm -r tasks/{id}`"),
                    false => format!("`crumbfs done {id}`"),
                };
                format!("verify against {definition}, {}{commit}then {end}.", self.proof.last_steps(id))
            }
            _ if self.git.has_commits
                || !self.changed.noted_by.is_empty()
                || self.trail.iter().any(|activity| activity.has_work) =>
            {
                format!("work out from all the above what is left, {}, and do that.", record("rewrite"))
            }
            _ if self.has_labels => "check that DONE landed, go on from NOW.".to_owned(),
            _ => "check the breadcrumb against the code, and go on from there.".to_owned(),
        };
        let take_over = if self.needs_claim || self.task.status == Status::Open {
            access.advise(format!("write your name to tasks/{id}/owner"), format_args!("claim {id}")) + ", "
        } else {
            String::new()
        };
        format!("Recovery: {}: {take_over}{}\n", <&str>::from(self.recovery), sequence(&steps, &last))
    }

    fn advice_when_held(&self) -> String {
        let id = self.task.id;
        match &self.claim {
            Some(ClaimView { described, lease_expires: None, .. }) => {
                format!(
                    "Recovery: held by {described}. Take another task, or this one with `crumbfs assign {id} NAME`.\n"
                )
            }
            claim => format!(
                "Recovery: held by {}. Take another task.\n",
                claim.as_ref().map_or("another", |claim| &claim.described)
            ),
        }
    }

    fn advice_when_waiting(&self) -> String {
        if let Some(awaits) = self.task.awaits {
            return format!(
                "Recovery: wait: it {}, and the user finds that in the inbox. Leave it as it is, and take another task.\n",
                awaits.phrase()
            );
        }
        let until = match self.task.status {
            _ if !self.waits.is_empty() => {
                let needs = text::join(self.waits.iter().take(5).map(|need| format!("#{need}")), ", ");
                return format!(
                    "Recovery: wait: it cannot go on before {needs}. Take that if it is ready, or another task.\n"
                );
            }
            Status::Paused => "someone takes it up again",
            _ if !self.changed.noted_by.is_empty() => "the new notes, or later ones, settle what blocks it",
            _ => "what blocks it is settled",
        };
        format!("Recovery: wait: tell the user, and take another task until {until}. Then claim it again.\n")
    }
}
