//! The part of `resume` for a session that stopped in this work tree with no task.

use serde::Serialize;

use super::activity::{SessionTrail, SessionWork};
use super::git_report::GitReport;
use super::layout::{git_excerpt, sequence};
use super::record::is_claim_or_breadcrumb;
use crate::git::Baseline;
use crate::model::history::change::Commit;
use crate::model::session::Liveness;
use crate::model::session::trail::{Action, KEPT, Seen, Step};
use crate::model::time::{Span, Time};
use crate::model::{Result, TaskId};
use crate::store::Reader;
use crate::work::since::WorkSince;

/// More than one is shown, because the session that carries on after a crash may crash as well.
const MAX_SESSIONS: usize = 2;
const RECENT_COMMITS: u32 = 500;

#[derive(Serialize)]
pub struct Crash {
    /// The earliest first.
    sessions: Vec<SessionWork>,
    /// Whether the last had answered its prompt.
    had_answered: bool,
    #[serde(rename = "since")]
    git: GitReport,
    #[serde(skip)]
    age: Span,
    #[serde(skip)]
    pub baseline: Baseline,
}

struct CrashedSession<'t> {
    from: &'t SessionTrail,
    work: SessionWork,
    start: Baseline,
}

impl Crash {
    /// `shown` are the sessions whose work is shown under a task.
    pub fn find(reader: &Reader, trails: &[SessionTrail], shown: &[&str]) -> Result<Option<Self>> {
        if !trails.iter().any(has_crashed) {
            return Ok(None);
        }
        let mut crashed = crashed_sessions(reader, trails, shown)?;
        crashed.truncate(MAX_SESSIONS);
        crashed.reverse();
        let Some(earliest) = crashed.first() else { return Ok(None) };
        let latest = crashed.last().unwrap_or(earliest).from;
        Ok(Some(Self {
            had_answered: !latest.trail.is_in_turn && !latest.trail.prompts.is_empty(),
            age: reader.now.since(latest.session.seen),
            baseline: earliest.start.clone(),
            sessions: crashed.into_iter().map(|session| session.work).collect(),
            git: GitReport::default(),
        }))
    }

    pub fn add_git(&mut self, since: &WorkSince) {
        self.git = GitReport::new(&self.baseline, since, self.has_work_in_trail());
    }

    fn has_work_in_trail(&self) -> bool {
        self.sessions.iter().any(|session| session.has_work)
    }

    pub fn text(&self, size: usize) -> String {
        let mut page = format!("\n## A session stopped here {} ago, with no task\n", self.age.roughly());
        let share = size / (self.sessions.len() + 1);
        for session in &self.sessions {
            page += &format!("From {}", session.text(share));
        }
        if !self.git.lines.is_empty() {
            page += "Since it began, in git:\n";
            page += &git_excerpt(&self.git.lines, size / 3);
        }
        page + &self.advice()
    }

    fn advice(&self) -> String {
        let mut steps = self.git.steps.clone();
        if let Some(latest) = self.sessions.last() {
            steps.extend(latest.first_steps(&self.git));
        }
        let advise = |word: &str, last_step: &str| {
            let steps = sequence(&steps, last_step);
            format!("Recovery: {word}: unless the user now asks for something else, {steps}\n")
        };
        if self.had_answered && steps.is_empty() {
            return advise(
                "finish",
                "it had answered that request, so only check that its work is complete.",
            );
        }
        if self.git.has_work || self.has_work_in_trail() {
            let last_step =
                "make a task for the user's request, review the work above, and do only what is left.";
            return advise("continue", last_step);
        }
        advise("start", "make a task for the user's request, and plan it. Nothing was changed yet.")
    }
}

/// Those that nobody has carried on from, the latest first.
fn crashed_sessions<'t>(
    reader: &Reader,
    trails: &'t [SessionTrail],
    shown: &[&str],
) -> Result<Vec<CrashedSession<'t>>> {
    let recent = reader.last_commits(RECENT_COMMITS, reader.now.minus(KEPT))?;
    let belongs = |tree: &str, tasks: &[TaskId]| tasks.is_empty() && is_here(reader, tree);
    let mut crashed = Vec::new();
    // The trails come latest first, so this covers the sessions after each one.
    let mut carried_on = Time::EARLIEST;
    for from in trails {
        let start = if has_crashed(from) { start_without_task(from, &recent) } else { None };
        let Some(start) = start else {
            // It is no crash to report, and may have carried on from the earlier ones.
            carried_on = carried_on.max(carried_on_at(reader, from));
            continue;
        };
        if from.session.seen <= carried_on || shown.contains(&from.session.name.as_str()) {
            continue;
        }
        let Some(work) = SessionWork::of(from, start.at, belongs) else { continue };
        if work.has_work || from.trail.is_in_turn {
            crashed.push(CrashedSession { from, work, start });
        }
    }
    Ok(crashed)
}

fn has_crashed(from: &SessionTrail) -> bool {
    // Closing a terminal ends a session cleanly, but in the middle of its turn.
    let was_cut_short = from.has_stopped && from.trail.is_in_turn;
    from.session.liveness == Liveness::Gone || was_cut_short
}

fn is_here(reader: &Reader, tree: &str) -> bool {
    tree == reader.caller.tree() || reader.machine().has_vanished(tree)
}

/// Where a session's work with no task began: at the earlier of its last two prompts, or else at its first step.
/// Only prompts and steps after its last work on a task count.
fn start_without_task(from: &SessionTrail, recent: &[Commit]) -> Option<Baseline> {
    let after = last_work_on_a_task(from, recent);
    let tree = Some(from.session.tree.clone());
    for prompt in from.trail.prompts.iter().rev().take(2).rev() {
        if prompt.at > after
            && let Seen::Prompt { branch, revision, .. } = prompt.seen.clone()
        {
            return Some(Baseline { task: None, tree, branch, revision, at: prompt.at, began: prompt.at });
        }
    }
    let step = from.trail.steps.iter().find(|step| step.began > after)?;
    Some(Baseline { task: None, tree, branch: None, revision: None, at: step.began, began: step.began })
}

fn last_work_on_a_task(from: &SessionTrail, recent: &[Commit]) -> Time {
    let mut last = Time::EARLIEST;
    for step in &from.trail.steps {
        if !step.tasks.is_empty() {
            last = last.max(step.at);
        }
    }
    for commit in recent {
        if from.session.goes_by(&commit.actor) && is_claim_or_breadcrumb(commit) {
            last = last.max(commit.at);
        }
    }
    last
}

/// When a session began, if it has done real work here. It was told then of any earlier crash. One that only
/// answered a question has not carried on from it.
fn carried_on_at(reader: &Reader, from: &SessionTrail) -> Time {
    let steps = &from.trail.steps;
    let has_worked = steps.iter().any(|step| is_here(reader, &step.tree) && is_real_work(step));
    if has_worked { steps[0].began } else { Time::EARLIEST }
}

/// An edit, a git commit, or any step of a task.
fn is_real_work(step: &Step) -> bool {
    match &step.action {
        Action::Edit(_) => true,
        Action::Run(command) if command.contains("git commit") => true,
        _ => !step.tasks.is_empty(),
    }
}
