//! What the trail shows that sessions did.

use serde::Serialize;

use super::git_report::GitReport;
use super::layout::excerpt;
use crate::model::session::trail::{Action, CallOutcome, PURGED, Seen, Step, Trail, TrailEntry};
use crate::model::session::{Liveness, Session};
use crate::model::time::{Span, Time};
use crate::model::{Result, TaskId, text};
use crate::ops::session::liveness;
use crate::store::Reader;

const MAX_COMMANDS: usize = 8;
const MAX_FILES: usize = 12;
/// A prompt this short, such as "yes, go on", says little without the one before it.
const SHORT_PROMPT: usize = 40;
const SILENCE: Span = Span::minutes(15);

pub struct SessionTrail {
    /// With its liveness as of now.
    pub session: Session,
    pub trail: Trail,
    /// It has ended or died, or its process cannot be seen from here and it has fallen silent in mid-turn.
    pub has_stopped: bool,
}

impl SessionTrail {
    /// The latest first.
    pub fn all(reader: &Reader) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for (name, trail) in reader.trail().read(reader.now) {
            let Some(session) = reader.session(&name)? else { continue };
            let liveness = liveness::of(reader, &session);
            let is_hidden = !session.machine.shares_processes_with(reader.machine().id());
            let is_silent = is_hidden && trail.is_in_turn && session.seen.plus(SILENCE) < reader.now;
            all.push(Self {
                session: Session { liveness, ..session },
                trail,
                has_stopped: liveness != Liveness::Live || is_silent,
            });
        }
        Ok(all)
    }
}

/// One session's part in one piece of work.
#[derive(Debug, Serialize)]
pub struct SessionWork {
    pub session: String,
    liveness: Liveness,
    /// The start of the user's last prompt, and of the one before if the last is short.
    prompts: Vec<String>,
    edited: Vec<String>,
    /// Each with its outcome.
    commands: Vec<String>,
    /// The host's own to-do list.
    todos: Vec<String>,
    /// The last command that failed, and has not succeeded since.
    pub failed: Option<String>,
    /// A call that was requested, and whose end no hook saw.
    pub never_ended: Option<String>,
    #[serde(skip)]
    pub has_work: bool,
}

fn describe(action: &Action) -> String {
    match action {
        Action::Run(command) => command.clone(),
        Action::Edit(paths) => format!("an edit of {}", paths.join(", ")),
        Action::Use(tool) => format!("the tool {tool}"),
        Action::Purged { .. } => PURGED.to_owned(),
    }
}

impl SessionWork {
    /// What the session did after a time. `belongs` picks by the work tree and by the tasks that it held.
    pub fn of(from: &SessionTrail, after: Time, belongs: impl Fn(&str, &[TaskId]) -> bool) -> Option<Self> {
        let SessionTrail { session, trail, has_stopped } = from;
        // The call that made the record began before it, and matters only if it then went wrong.
        let is_after = |step: &Step| match step.outcome {
            None => true,
            Some(CallOutcome::Failed) => step.at >= after,
            Some(_) => step.began >= after,
        };
        let is_stale = |step: &Step| {
            step.outcome.is_none() && step.at < after && trail.steps.iter().any(|later| later.at > step.at)
        };
        let steps: Vec<&Step> = trail
            .steps
            .iter()
            .filter(|step| belongs(&step.tree, &step.tasks) && is_after(step) && !is_stale(step))
            .collect();
        let is_new = |entry: &TrailEntry| entry.at >= after && belongs(&entry.tree, &entry.tasks);
        let has_new_prompt = trail.prompts.last().is_some_and(is_new);
        let has_todos = trail
            .todos_changed
            .as_ref()
            .is_some_and(|entry| is_new(entry) || belongs(&entry.tree, &entry.tasks) && !steps.is_empty());
        if steps.is_empty() && !has_todos && !(has_new_prompt && trail.is_in_turn && *has_stopped) {
            return None;
        }
        let is_running = !has_stopped && !session.calls.is_empty();
        let unended = steps.iter().rfind(|step| step.outcome.is_none() && step.action.is_work());
        // A call that later ones followed was denied or refused, unless they ran beside it in the last turn.
        let is_last = |step: &&&Step| trail.is_in_turn || steps.last().is_some_and(|last| last.at == step.at);
        let mark = |status: &str| match status {
            "completed" => "x",
            "in-progress" => "now",
            "cancelled" => "cancelled",
            _ => " ",
        };
        let todos = trail
            .todos
            .iter()
            .filter(|_| has_todos)
            .map(|todo| format!("[{}] {}", mark(&todo.status), todo.text));
        Some(Self {
            session: session.name.clone(),
            liveness: session.liveness,
            prompts: prompts(trail, steps.last().filter(|_| !has_new_prompt).map(|step| step.at)),
            edited: edited(&steps),
            commands: commands(&steps, is_running),
            todos: todos.collect(),
            failed: last_failure(&steps),
            never_ended: unended.filter(is_last).filter(|_| !is_running).map(|step| describe(&step.action)),
            has_work: steps.iter().any(|step| step.action.is_work()),
        })
    }

    /// What matters most comes first, because `size` may cut the rest.
    pub fn text(&self, size: usize) -> String {
        let labelled = |label: &str, items: &[String]| {
            items.iter().map(|item| format!("{label}{}", text::one_line(item))).collect()
        };
        let files = text::join(self.edited.iter().take(MAX_FILES), ", ")
            + if self.edited.len() > MAX_FILES { ", and more" } else { "" };
        let prompts: Vec<String> =
            self.prompts.iter().map(|prompt| text::shorten(prompt, size / 3).into()).collect();
        let is_named = |line: &&String| {
            line.split_once(": ").is_some_and(|(_, command)| {
                self.failed.iter().chain(&self.never_ended).any(|named| named == command && named != PURGED)
            })
        };
        let others: Vec<String> = self.commands.iter().filter(|line| !is_named(line)).cloned().collect();
        let lines: [Vec<String>; 6] = [
            labelled("the user asked: ", &prompts),
            labelled(
                "never ended, so it may have run wholly, in part or not at all: ",
                self.never_ended.as_slice(),
            ),
            labelled("still failing: ", self.failed.as_slice()),
            labelled("edited: ", Some(files).filter(|files| !files.is_empty()).as_slice()),
            labelled("", &others),
            labelled("its own to-do list: ", &self.todos),
        ];
        let liveness = <&str>::from(self.liveness);
        format!(
            "session {} ({liveness}):\n{}",
            self.session,
            excerpt(&lines.concat().join("\n"), size, "`crumbfs resume --json`")
        )
    }

    /// What to do before going on with the work.
    pub fn steps(&self, git: &GitReport) -> impl Iterator<Item = String> + use<> {
        let check = self
            .never_ended
            .as_ref()
            .map(|_| "find out what the call that never ended did, and do not repeat it blindly");
        // A git command that stopped at a conflict has its own step.
        let failed = self.failed.as_ref().filter(|command| !(git.has_stopped && command.contains("git ")));
        check.into_iter().chain(failed.map(|_| "mend what is still failing")).map(str::to_owned)
    }
}

/// `until` leaves out later prompts, which were about other work.
fn prompts(trail: &Trail, until: Option<Time>) -> Vec<String> {
    let earlier = trail.prompts.iter().rev().filter(|entry| until.is_none_or(|until| entry.at <= until));
    let mut texts = earlier.filter_map(|entry| match &entry.seen {
        Seen::Prompt { text, .. } => Some(text.clone()),
        _ => None,
    });
    let last = texts.next();
    let before = texts
        .next()
        .filter(|before| last.as_ref().is_some_and(|last| last.len() < SHORT_PROMPT && last != before));
    before.into_iter().chain(last).collect()
}

/// The latest first.
fn edited(steps: &[&Step]) -> Vec<String> {
    let mut files = Vec::new();
    for step in
        steps.iter().rev().filter(|step| step.outcome.is_some_and(|outcome| outcome != CallOutcome::Failed))
    {
        let Action::Edit(paths) = &step.action else { continue };
        files.extend(paths.iter().filter(|path| !files.contains(*path)).cloned().collect::<Vec<_>>());
    }
    files
}

/// The last few distinct commands, in order. If there are too many, those that only read are dropped first.
fn commands(steps: &[&Step], is_running: bool) -> Vec<String> {
    let mut shown: Vec<&Step> = Vec::new();
    for step in steps.iter().rev().filter(|step| !matches!(step.action, Action::Edit(_))) {
        if step.action.is_purged() || !shown.iter().any(|later| later.action == step.action) {
            shown.push(step);
        }
    }
    shown.sort_by_key(|step| !step.action.is_work());
    shown.truncate(MAX_COMMANDS);
    shown.sort_by_key(|step| step.at);
    let line = |step: &&Step| {
        let outcome = match step.outcome {
            Some(CallOutcome::Succeeded) => "succeeded",
            Some(CallOutcome::Failed) => "failed",
            Some(CallOutcome::Unknown) => "ran",
            None if is_running => "running",
            None => "requested",
        };
        format!("{outcome}: {}", describe(&step.action))
    };
    shown.iter().map(line).collect()
}

fn last_failure(steps: &[&Step]) -> Option<String> {
    let is_command = |step: &Step| matches!(step.action, Action::Run(_)) && step.action.is_work();
    // Any two runs of `crumbfs verify` count as one command. `resume` shows each task's own result anyway.
    let runs_verify =
        |step: &Step| matches!(&step.action, Action::Run(line) if line.contains("crumbfs verify "));
    let was_mended = |step: &Step| {
        steps.iter().any(|later| {
            let is_same = later.action == step.action || runs_verify(step) && runs_verify(later);
            later.at >= step.at && is_same && later.outcome == Some(CallOutcome::Succeeded)
        })
    };
    let failed = steps
        .iter()
        .rfind(|step| step.outcome == Some(CallOutcome::Failed) && is_command(step) && !was_mended(step));
    failed.map(|step| describe(&step.action))
}
