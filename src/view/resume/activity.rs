//! What the trail shows that sessions did.

use serde::Serialize;

use super::git_report::GitReport;
use super::layout::{excerpt, joined};
use crate::model::session::trail::{Action, CallOutcome, PURGED, Seen, Step, Trail};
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
    pub is_readers_own: bool,
}

impl SessionTrail {
    /// The latest first.
    pub fn all(reader: &Reader) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for (name, trail) in reader.trail().read(reader.now) {
            let Some(mut session) = reader.session(&name)? else { continue };
            session.liveness = liveness::of(reader, &session);
            let is_hidden = !session.machine.shares_processes_with(reader.machine().id());
            let is_silent = trail.is_in_turn && session.seen.plus(SILENCE) < reader.now;
            let has_stopped = session.liveness != Liveness::Live || (is_hidden && is_silent);
            let is_readers_own = reader.caller.session.as_ref().is_some_and(|own| own.name == session.name);
            all.push(Self { session, trail, has_stopped, is_readers_own });
        }
        Ok(all)
    }

    fn is_in_a_call(&self) -> bool {
        !self.has_stopped && !self.session.calls.is_empty()
    }
}

/// One session's part in one piece of work.
#[derive(Serialize)]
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
    never_ended: Option<String>,
    #[serde(skip)]
    pub has_work: bool,
}

impl SessionWork {
    /// What the session did after a time. `belongs` picks by the work tree and by the tasks that it held.
    pub fn of(from: &SessionTrail, after: Time, belongs: impl Fn(&str, &[TaskId]) -> bool) -> Option<Self> {
        let trail = &from.trail;
        let mut steps = Vec::new();
        for step in &trail.steps {
            if belongs(&step.tree, &step.tasks) && is_news(step, after, trail) {
                steps.push(step);
            }
        }
        let has_new_prompt = match trail.prompts.last() {
            Some(prompt) => prompt.at >= after && belongs(&prompt.tree, &prompt.tasks),
            None => false,
        };
        let has_todos = match &trail.todos_changed {
            Some(change) => belongs(&change.tree, &change.tasks) && (change.at >= after || !steps.is_empty()),
            None => false,
        };
        let left_prompt_unanswered = has_new_prompt && trail.is_in_turn && from.has_stopped;
        if steps.is_empty() && !has_todos && !left_prompt_unanswered {
            return None;
        }
        // Prompts after the last step were about other work.
        let prompts_until = if has_new_prompt { None } else { steps.last().map(|step| step.at) };
        Some(Self {
            session: from.session.name.clone(),
            liveness: from.session.liveness,
            prompts: prompts(trail, prompts_until),
            edited: edited(&steps),
            commands: commands(&steps, from.is_in_a_call()),
            todos: if has_todos { todos(trail) } else { Vec::new() },
            failed: last_failure(&steps),
            never_ended: never_ended(from, &steps),
            has_work: steps.iter().any(|step| step.action.is_work()),
        })
    }

    /// What matters most comes first, because `size` may cut the rest.
    pub fn text(&self, size: usize) -> String {
        let mut lines = Vec::new();
        for prompt in &self.prompts {
            lines.push(format!("the user asked: {}", text::shorten(prompt, size / 3)));
        }
        if let Some(call) = &self.never_ended {
            lines.push(format!("never ended, so it may have run wholly, in part or not at all: {call}"));
        }
        if let Some(command) = &self.failed {
            lines.push(format!("still failing: {command}"));
        }
        if !self.edited.is_empty() {
            let files = text::join(self.edited.iter().take(MAX_FILES), ", ");
            let more = if self.edited.len() > MAX_FILES { ", and more" } else { "" };
            lines.push(format!("edited: {files}{more}"));
        }
        for line in &self.commands {
            if !self.has_own_line(line) {
                lines.push(line.clone());
            }
        }
        for todo in &self.todos {
            lines.push(format!("its own to-do list: {todo}"));
        }
        let liveness: &str = self.liveness.into();
        let quoted = excerpt(&joined(&lines), size, "`crumbfs resume --json`");
        format!("session {} ({liveness}):\n{quoted}", self.session)
    }

    /// Whether one of `commands` is the one that failed or never ended. Purged commands cannot be told apart.
    fn has_own_line(&self, line: &str) -> bool {
        let Some((_outcome, command)) = line.split_once(": ") else { return false };
        let has_failed = self.failed.as_deref() == Some(command);
        let never_ended = self.never_ended.as_deref() == Some(command);
        command != PURGED && (has_failed || never_ended)
    }

    /// What to do before going on with the work.
    pub fn first_steps(&self, git: &GitReport) -> Vec<String> {
        let mut steps = Vec::new();
        if self.never_ended.is_some() {
            steps
                .push("find out what the call that never ended did, and do not repeat it blindly".to_owned());
        }
        if let Some(command) = &self.failed {
            // A git command that stopped at a conflict has its own step.
            let is_conflict = git.has_stopped && command.contains("git ");
            if !is_conflict {
                steps.push("mend what is still failing".to_owned());
            }
        }
        steps
    }
}

/// Whether a record made at `recorded` can have left this step out.
fn is_news(step: &Step, recorded: Time, trail: &Trail) -> bool {
    match step.outcome {
        // The call that made the record began before it, and matters only if it then went wrong.
        Some(CallOutcome::Failed) => step.at >= recorded,
        Some(CallOutcome::Succeeded | CallOutcome::Unknown) => step.began >= recorded,
        // A call that made a record and never ended still matters, if the session did nothing after it.
        None => {
            let is_last_step = trail.steps.iter().all(|other| other.at <= step.at);
            step.at >= recorded || is_last_step
        }
    }
}

fn describe(action: &Action) -> String {
    match action {
        Action::Run(command) => command.clone(),
        Action::Edit(paths) => format!("an edit of {}", paths.join(", ")),
        Action::Use(tool) => format!("the tool {tool}"),
        Action::Purged { .. } => PURGED.to_owned(),
    }
}

fn prompts(trail: &Trail, until: Option<Time>) -> Vec<String> {
    let mut texts = Vec::new();
    for entry in &trail.prompts {
        if let Seen::Prompt { text, .. } = &entry.seen
            && until.is_none_or(|until| entry.at <= until)
        {
            texts.push(text.as_str());
        }
    }
    match texts[..] {
        [.., before, last] if last.len() < SHORT_PROMPT && last != before => vec![before.into(), last.into()],
        [.., last] => vec![last.into()],
        [] => Vec::new(),
    }
}

fn todos(trail: &Trail) -> Vec<String> {
    let mut lines = Vec::new();
    for todo in &trail.todos {
        let mark = match todo.status.as_str() {
            "completed" => "x",
            "in-progress" => "now",
            "cancelled" => "cancelled",
            _ => " ",
        };
        lines.push(format!("[{mark}] {}", todo.text));
    }
    lines
}

/// The files that a step has edited. One that failed or never ended has none.
fn edited_by(step: &Step) -> &[String] {
    let has_run = matches!(step.outcome, Some(CallOutcome::Succeeded | CallOutcome::Unknown));
    match &step.action {
        Action::Edit(paths) if has_run => paths,
        _ => &[],
    }
}

/// The latest first.
fn edited(steps: &[&Step]) -> Vec<String> {
    let mut files = Vec::new();
    for step in steps.iter().rev() {
        for path in edited_by(step) {
            if !files.contains(path) {
                files.push(path.clone());
            }
        }
    }
    files
}

/// The last few distinct commands, in order. If there are too many, those that only read are dropped first.
fn commands(steps: &[&Step], is_in_a_call: bool) -> Vec<String> {
    let mut shown: Vec<&Step> = Vec::new();
    for step in steps.iter().rev() {
        let is_edit = matches!(step.action, Action::Edit(_));
        let is_repeated = !step.action.is_purged() && shown.iter().any(|later| later.action == step.action);
        if !is_edit && !is_repeated {
            shown.push(step);
        }
    }
    shown.sort_by_key(|step| !step.action.is_work());
    shown.truncate(MAX_COMMANDS);
    shown.sort_by_key(|step| step.at);
    shown.into_iter().map(|step| command_line(step, is_in_a_call)).collect()
}

fn command_line(step: &Step, is_in_a_call: bool) -> String {
    let outcome = match step.outcome {
        Some(CallOutcome::Succeeded) => "succeeded",
        Some(CallOutcome::Failed) => "failed",
        Some(CallOutcome::Unknown) => "ran",
        None if is_in_a_call => "running",
        None => "requested",
    };
    format!("{outcome}: {}", describe(&step.action))
}

fn never_ended(from: &SessionTrail, steps: &[&Step]) -> Option<String> {
    if from.is_in_a_call() {
        return None;
    }
    let unended = steps.iter().rfind(|step| step.outcome.is_none() && step.action.is_work())?;
    // A denied call fires no closing hook either, and the agent goes on to others. But in a turn that never
    // finished, those others may have run beside it, as a read does beside a long build.
    let was_followed = steps.last()?.at != unended.at;
    if was_followed && !from.trail.is_in_turn {
        return None;
    }
    Some(describe(&unended.action))
}

fn last_failure(steps: &[&Step]) -> Option<String> {
    for step in steps.iter().rev() {
        let Action::Run(command) = &step.action else { continue };
        let has_failed = step.outcome == Some(CallOutcome::Failed) && step.action.is_work();
        if has_failed && !steps.iter().any(|other| mends(other, step)) {
            return Some(command.clone());
        }
    }
    None
}

/// Any two runs of `crumbfs verify` count as one command. `resume` shows each task's own result anyway.
fn mends(step: &Step, failed: &Step) -> bool {
    let is_same = step.action == failed.action || (runs_verify(step) && runs_verify(failed));
    is_same && step.at >= failed.at && step.outcome == Some(CallOutcome::Succeeded)
}

fn runs_verify(step: &Step) -> bool {
    matches!(&step.action, Action::Run(command) if command.contains("crumbfs verify "))
}
