//! The part of `resume` for a session that stopped in this work tree with no task.

use serde::Serialize;

use super::activity::{Activity, SessionTrail};
use super::git_report::GitReport;
use super::layout::{excerpt, joined, sequence};
use crate::git::{Baseline, Changes};
use crate::model::session::Liveness;
use crate::model::time::{Span, Time};
use crate::model::trail::Seen;
use crate::model::{Result, TaskId};
use crate::store::Reader;

/// A session whose process cannot be seen from here, as in an earlier container, counts after this silence.
const SILENCE: Span = Span::minutes(15);
/// One that carries on after a crash may crash as well.
const MAX_SESSIONS: usize = 2;

#[derive(Debug, Serialize)]
pub struct Crash {
    /// The earliest first.
    sessions: Vec<Activity>,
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
        let (mut crashed, mut carried_on) = (Vec::new(), Time::EARLIEST);
        let is_here = |tree: &str| tree == reader.actor.tree() || reader.actor.machine.has_vanished(tree);
        for from @ SessionTrail { session, trail } in trails {
            // Whatever it did for a task is that task's.
            let for_task = trail.steps.iter().filter(|step| !step.tasks.is_empty()).map(|step| step.at).max();
            let prompt = trail.prompts.iter().rev().take(2).rfind(|prompt| Some(prompt.at) > for_task);
            let Some(began) = prompt.map(|prompt| prompt.at).or(trail
                .steps
                .iter()
                .map(|step| step.began)
                .find(|at| Some(*at) > for_task))
            else {
                carried_on = carried_on.max(first_work(from, &is_here));
                continue;
            };
            if !has_crashed(reader, from) {
                carried_on = carried_on.max(first_work(from, &is_here));
            } else if session.seen > carried_on && !shown.contains(&session.name.as_str()) {
                let activity =
                    Activity::of(from, began, |tree, tasks: &[TaskId]| tasks.is_empty() && is_here(tree));
                let (branch, revision) = match prompt.map(|prompt| &prompt.seen) {
                    Some(Seen::Prompt { branch, revision, .. }) => (branch.clone(), revision.clone()),
                    _ => (None, None),
                };
                let baseline =
                    Baseline { tree: Some(session.tree.clone()), branch, revision, at: began, began };
                crashed.extend(
                    activity
                        .filter(|activity| activity.has_work || trail.is_in_turn)
                        .map(|activity| (from, activity, baseline)),
                );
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
            .chain(self.sessions.last().into_iter().flat_map(Activity::steps))
            .collect();
        let has_work = self.git.has_work || self.sessions.iter().any(|session| session.has_work);
        let (word, last) = match (self.had_answered && steps.is_empty(), has_work) {
            (true, _) => ("finish", "it had answered that request, so only check that its work is complete."),
            (false, true) => {
                ("continue", "make a task for that request, review the work above, and do only what is left.")
            }
            (false, false) => {
                ("start", "nothing was changed yet. Make a task for that request, and plan it.")
            }
        };
        page + &format!(
            "Recovery: {word}: unless the user now asks for something else, {}\n",
            sequence(&steps, last)
        )
    }
}

/// Closing a terminal ends a session cleanly, but in the middle of its turn.
fn has_crashed(reader: &Reader, SessionTrail { session, trail }: &SessionTrail) -> bool {
    match session.liveness {
        Liveness::Gone => true,
        Liveness::Ended => trail.is_in_turn,
        Liveness::Live => {
            let is_hidden = !session.machine.shares_processes_with(reader.actor.machine.id());
            is_hidden && trail.is_in_turn && session.seen.plus(SILENCE) < reader.now
        }
    }
}

/// When a session began, if it has worked here. It was told then of any earlier crash.
fn first_work(from: &SessionTrail, is_here: &impl Fn(&str) -> bool) -> Time {
    let mut steps = from.trail.steps.iter().filter(|step| is_here(&step.tree) && step.action.is_work());
    let has_ended = from.session.liveness != Liveness::Live;
    steps
        .find(|step| has_ended || !step.tasks.is_empty())
        .and(from.trail.steps.first())
        .map_or(Time::EARLIEST, |step| step.began)
}
