//! The `Recovery:` line, which follows from the facts above it.

use super::ActiveTask;
use super::stored::{Obstacle, StoredTask};
use crate::model::claim::Relation;
use crate::model::task::breadcrumb::Recovery;
use crate::model::task::state::Status;
use crate::model::text;
use crate::view::layout::sequence;
use crate::view::resume::activity::first_steps;

pub struct Advice {
    pub recovery: Recovery,
    /// All that follows `Recovery:`.
    pub line: String,
}

impl Advice {
    pub fn on(task: &ActiveTask) -> Self {
        match task.stored.obstacle() {
            Some(obstacle) => Self::to_leave(&task.stored, obstacle),
            None => Self::to_carry_on(task),
        }
    }

    fn to_leave(task: &StoredTask, obstacle: Obstacle) -> Self {
        let id = task.id();
        match obstacle {
            Obstacle::HeldBy(claim) => {
                let mut line = format!("held by {}. Take another task", claim.described);
                if claim.lease_expires.is_none() {
                    line += &format!(", or this one with `crumbfs assign {id} NAME`");
                }
                if task.record.is_some() && task.tree().is_none() {
                    line += &format!(
                        ". Code that was not pushed is only there, until `crumbfs handoff {id}` is run there"
                    );
                }
                Self { recovery: Recovery::Held, line: line + "." }
            }
            Obstacle::Awaits(awaits) => Self::to_wait(&format!(
                "it {}, and the user finds that in the inbox. Leave it as it is, and take another task.",
                awaits.phrase()
            )),
            Obstacle::Needs(needs) => {
                let needs = text::join(needs.iter().take(5).map(|need| format!("#{need}")), ", ");
                Self::to_wait(&format!(
                    "it cannot go on before {needs}. Take that if it is ready, or another task."
                ))
            }
            Obstacle::Paused => Self::to_wait_until("someone takes it up again"),
            Obstacle::Blocked if task.changed.noted_by.is_empty() => {
                Self::to_wait_until("what blocks it is settled")
            }
            Obstacle::Blocked => Self::to_wait_until("the new notes, or later ones, settle what blocks it"),
        }
    }

    fn to_wait_until(event: &str) -> Self {
        Self::to_wait(&format!("tell the user, and take another task until {event}. Then claim it again."))
    }

    fn to_wait(why: &str) -> Self {
        Self { recovery: Recovery::Wait, line: format!("wait: {why}") }
    }

    fn to_carry_on(task: &ActiveTask) -> Self {
        let stored = &task.stored;
        let mut steps = loose_ends(task);
        let recovery = match stored.recorded_recovery() {
            Recovery::Start if task.has_unrecorded_work() => Recovery::Continue,
            Recovery::Finish if !steps.is_empty() || stored.links.has_open_children => Recovery::Continue,
            recorded => recorded,
        };
        let word: &str = recovery.into();
        if let Some(first) = &task.comes_after {
            return Self {
                recovery,
                line: format!("{word} later: {first} comes first. Then read this again."),
            };
        }
        // These alone do not put off finishing.
        steps.splice(0..0, task.trail.conversation.cautions());
        if !stored.changed.noted_by.is_empty() {
            steps.insert(0, "read the new notes, which may change what follows".to_owned());
        }
        let mut line = format!("{word}: ");
        if needs_claim(stored) {
            line += &format!("{}, ", stored.how_to_claim());
        }
        line += &sequence(&steps, &last_step(task));
        Self { recovery, line }
    }
}

fn needs_claim(task: &StoredTask) -> bool {
    let is_free = task.claim.as_ref().is_some_and(|seen| seen.relation == Relation::Free);
    is_free || task.line.status == Status::Open
}

/// What must be settled before the work can go on, or count as finished.
fn loose_ends(task: &ActiveTask) -> Vec<String> {
    let stored = &task.stored;
    let mut steps = task.git.steps.clone();
    if stored.changed.defined_by.is_some() {
        steps.push(format!("read {} again, and fit the work to what it says now", stored.source("task.md")));
    }
    if stored.changed.was_sent_back {
        steps.push("mend what the reviewer asks for in the notes".to_owned());
    } else if stored.changed.answered_by.is_some() {
        steps.push("do as the answer in the notes says".to_owned());
    }
    steps.extend(first_steps(&task.trail.sessions, &task.git));
    if task.trail.has_open_request {
        steps.push("finish what the user last asked, which got no answer".to_owned());
    }
    let was_build_failing =
        stored.breadcrumb().is_some_and(|breadcrumb| breadcrumb.labels.is_build_failing());
    let has_newer_failure = task.trail.sessions.last().is_some_and(|session| session.failed.is_some());
    if was_build_failing && !has_newer_failure {
        // Newer work may have mended it.
        steps.push("run the build, and mend it if it still fails".to_owned());
    }
    if stored.proof.has_failed() {
        steps.push(format!("make `crumbfs verify {}` pass", stored.id()));
    }
    steps
}

fn last_step(task: &ActiveTask) -> String {
    let stored = &task.stored;
    match stored.recorded_recovery() {
        Recovery::Start => how_to_start(task),
        Recovery::Finish if stored.links.has_open_children => {
            format!("it cannot close before its children, which {} lists.", stored.source("summary"))
        }
        Recovery::Finish => how_to_finish(task),
        _ => how_to_continue(task),
    }
}

fn how_to_start(task: &ActiveTask) -> String {
    let definition = task.stored.source("task.md");
    let record = how_to_record(&task.stored, "write");
    if !task.has_unrecorded_work() {
        return format!("read {definition}, plan, {record}.");
    }
    format!(
        "do not start afresh: read {definition}, see what of the above is its work, do only what is left, {record}."
    )
}

fn how_to_continue(task: &ActiveTask) -> String {
    let stored = &task.stored;
    let has_new_notes = !stored.changed.noted_by.is_empty();
    if task.git.has_commits
        || task.trail.has_work()
        || has_new_notes
        || task.trail.conversation.is_past_breadcrumb()
    {
        let record = how_to_record(stored, "rewrite");
        return format!("work out from all the above what is left, {record}, and do that.");
    }
    if let Some(breadcrumb) = stored.breadcrumb()
        && !breadcrumb.labels.done.is_empty()
        && !breadcrumb.labels.now.is_empty()
    {
        return "check that DONE landed, go on from NOW.".to_owned();
    }
    "check the breadcrumb against the code, and go on from there.".to_owned()
}

fn how_to_finish(task: &ActiveTask) -> String {
    let stored = &task.stored;
    let mut steps = vec![format!("verify against {}", stored.source("task.md"))];
    steps.extend(stored.proof.last_steps(stored.id()));
    if task.git.has_uncommitted {
        steps.push("see that its files are committed".to_owned());
    }
    format!("{}, then {}.", steps.join(", "), stored.proof.how_to_close(stored.id(), stored.reach))
}

fn how_to_record(task: &StoredTask, verb: &str) -> String {
    let path = format!("tasks/{}/progress", task.id());
    task.reach.advise(format!("{verb} {path}"), format_args!("write {path} TEXT"))
}
