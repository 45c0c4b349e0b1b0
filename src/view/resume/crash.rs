//! The part of `resume` for a session that stopped in this work tree with no task.

use serde::Serialize;

use super::activity::{SessionTrail, SessionWork};
use super::git_report::GitReport;
use super::layout::{excerpt, joined, sequence};
use crate::git::{Baseline, Changes};
use crate::model::Result;
use crate::model::history::change::Commit;
use crate::model::session::Liveness;
use crate::model::session::trail::{Action, KEPT, Seen, Step, TrailEntry};
use crate::model::time::Time;
use crate::store::Reader;

/// More than one is shown, because the session that carries on after a crash may crash as well.
const MAX_SESSIONS: usize = 2;
const RECENT_COMMITS: u32 = 500;

#[derive(Debug, Serialize)]
pub struct Crash {
    /// The earliest first.
    sessions: Vec<SessionWork>,
    /// Whether the last had answered its prompt.
    had_answered: bool,
    since: Vec<String>,
    #[serde(skip)]
    age: String,
    #[serde(skip)]
    pub baseline: Baseline,
    #[serde(skip)]
    git: GitReport,
}

impl Crash {
    /// `shown` are the sessions whose work is shown under a task.
    pub fn find(reader: &Reader, trails: &[SessionTrail], shown: &[&str]) -> Result<Option<Self>> {
        let is_here = |tree: &str| tree == reader.caller.tree() || reader.machine().has_vanished(tree);
        // A later session has carried on from any crash before this time.
        let (mut crashed, mut carried_on) = (Vec::new(), Time::EARLIEST);
        let recent = if trails.iter().any(has_crashed) {
            reader.last_commits(RECENT_COMMITS, reader.now.minus(KEPT))?
        } else {
            Vec::new()
        };
        for from in trails {
            let Some(baseline) = start_without_task(from, &recent).filter(|_| has_crashed(from)) else {
                carried_on = carried_on.max(first_work(from, &is_here));
                continue;
            };
            let is_wanted = from.session.seen > carried_on && !shown.contains(&from.session.name.as_str());
            let activity = SessionWork::of(from, baseline.at, |tree, tasks| {
                is_wanted && tasks.is_empty() && is_here(tree)
            });
            if let Some(activity) = activity.filter(|activity| activity.has_work || from.trail.is_in_turn) {
                crashed.push((from, activity, baseline));
            }
        }
        crashed.truncate(MAX_SESSIONS);
        let (Some((last, ..)), Some((.., baseline))) = (crashed.first(), crashed.last()) else {
            return Ok(None);
        };
        Ok(Some(Self {
            had_answered: !last.trail.is_in_turn && !last.trail.prompts.is_empty(),
            age: reader.now.since(last.session.seen).roughly(),
            baseline: baseline.clone(),
            sessions: crashed.into_iter().rev().map(|(_, activity, _)| activity).collect(),
            since: Vec::new(),
            git: GitReport::default(),
        }))
    }

    pub fn add_git(&mut self, changes: &Changes) {
        self.git =
            GitReport::new(&self.baseline, changes, self.sessions.iter().any(|session| session.has_work));
        self.since.clone_from(&self.git.lines);
    }

    pub fn text(&self, size: usize) -> String {
        let mut page = format!("\n## A session stopped here {} ago, with no task\n", self.age);
        page.extend(
            self.sessions
                .iter()
                .map(|session| format!("From {}", session.text(size / (self.sessions.len() + 1)))),
        );
        if !self.git.lines.is_empty() {
            page.push_str("Since it began, in git:\n");
            page.push_str(&excerpt(&joined(&self.git.lines), size / 3, "git log and git status"));
        }
        let steps: Vec<String> = self
            .git
            .steps
            .iter()
            .cloned()
            .chain(self.sessions.last().into_iter().flat_map(|session| session.steps(&self.git)))
            .collect();
        let has_work = self.git.has_work || self.sessions.iter().any(|session| session.has_work);
        let (word, last) = match (self.had_answered && steps.is_empty(), has_work) {
            (true, _) => ("finish", "it had answered that request, so only check that its work is complete."),
            (false, true) => (
                "continue",
                "make a task for the user's request, review the work above, and do only what is left.",
            ),
            (false, false) => {
                ("start", "make a task for the user's request, and plan it. Nothing was changed yet.")
            }
        };
        page + &format!(
            "Recovery: {word}: unless the user now asks for something else, {}\n",
            sequence(&steps, last)
        )
    }
}

/// Where a session's work with no task began: at the earlier of its last two prompts, or else at its first step.
/// Only prompts and steps after its last work on a task count.
fn start_without_task(
    SessionTrail { session, trail, .. }: &SessionTrail,
    recent: &[Commit],
) -> Option<Baseline> {
    let is_record = |commit: &&Commit| {
        session.goes_by(&commit.actor)
            && (commit.verb.ends_with("claimed") || commit.subject.contains("/progress"))
    };
    let steps = trail.steps.iter().filter(|step| !step.tasks.is_empty()).map(|step| step.at);
    let for_task = steps.chain(recent.iter().filter(is_record).map(|commit| commit.at)).max();
    let prompt = trail.prompts.iter().rev().take(2).rfind(|prompt| Some(prompt.at) > for_task);
    let (at, branch, revision) = match prompt {
        Some(TrailEntry { at, seen: Seen::Prompt { branch, revision, .. }, .. }) => {
            (*at, branch.clone(), revision.clone())
        }
        _ => (trail.steps.iter().map(|step| step.began).find(|at| Some(*at) > for_task)?, None, None),
    };
    Some(Baseline { tree: Some(session.tree.clone()), branch, revision, at, began: at })
}

/// Closing a terminal ends a session cleanly, but in the middle of its turn.
fn has_crashed(from: &SessionTrail) -> bool {
    from.session.liveness == Liveness::Gone || from.has_stopped && from.trail.is_in_turn
}

/// When a session began, if it has edited, committed or worked on a task here. It was told then of any earlier
/// crash. One that only answered a question has not carried on from it.
fn first_work(from: &SessionTrail, is_here: &impl Fn(&str) -> bool) -> Time {
    let is_work = |step: &Step| match &step.action {
        Action::Edit(_) => true,
        action => {
            !step.tasks.is_empty() || matches!(action, Action::Run(command) if command.contains("git commit"))
        }
    };
    let has_worked = from.trail.steps.iter().any(|step| is_here(&step.tree) && is_work(step));
    from.trail.steps.first().filter(|_| has_worked).map_or(Time::EARLIEST, |step| step.began)
}
