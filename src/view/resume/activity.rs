//! What the trail shows that a session did.

use jiff::tz::TimeZone;
use serde::Serialize;

use super::git_report::GitReport;
use super::step_list::StepList;
use crate::model::TaskId;
use crate::model::session::Liveness;
use crate::model::time::Time;
use crate::model::trail::action::{Action, CallOutcome};
use crate::model::trail::output::{measures, reports_failure};
use crate::model::trail::{Step, Trail};
use crate::view::trail::{SessionTrail, steps};

const MAX_COMMANDS: usize = 8;
/// Of the calls that may have run in part.
const MAX_UNSETTLED: usize = 4;

/// One session's part in one piece of work.
#[derive(Default, Serialize)]
pub struct SessionWork {
    pub session: String,
    liveness: Liveness,
    /// Why it stopped in mid-turn.
    stopped: Option<String>,
    prompts: Vec<String>,
    edited: Vec<String>,
    /// Each with its outcome.
    commands: Vec<String>,
    /// The host's own to-do list.
    todos: Vec<String>,
    /// The last command that failed, and has not run since.
    pub failed: Option<String>,
    /// A call that was requested, and whose end no hook saw.
    never_ended: Option<String>,
    #[serde(skip)]
    state: &'static str,
    #[serde(skip)]
    step_list: StepList,
    #[serde(skip)]
    doubts: Doubts,
    #[serde(skip)]
    pub has_work: bool,
}

/// What must be looked into, besides a failure and a call that never ended.
#[derive(Default)]
struct Doubts {
    has_lost_job: bool,
    has_running_job: bool,
    was_cut_short: bool,
    has_printed_failure: bool,
}

impl SessionWork {
    /// What the session did after a time. `belongs` picks by the work tree and by the tasks that it held.
    pub fn of(
        from: &SessionTrail,
        after: Time,
        zone: &TimeZone,
        belongs: impl Fn(&str, &[TaskId]) -> bool,
    ) -> Option<Self> {
        let trail = &from.trail;
        let own_steps = trail.steps.iter().filter(|step| belongs(&step.tree, &step.tasks));
        let steps = Vec::from_iter(own_steps.filter(|step| is_news(step, after, trail)));
        let has_todos = trail.todos_changed.as_ref().is_some_and(|change| {
            belongs(&change.tree, &change.tasks) && (change.at >= after || !steps.is_empty())
        });
        let stopped_in_this_work = trail.last_seen >= after && belongs(&trail.tree, trail.last_tasks());
        let stopped = steps::why_stopped(from, zone).filter(|_| stopped_in_this_work || !steps.is_empty());
        // That a session died, the line on the task's owner says already.
        let has_cause = stopped.is_some() && (trail.stop.is_some() || from.session.limit.is_some());
        let has_new_prompt =
            trail.prompts().any(|prompt| prompt.at >= after && belongs(&prompt.tree, &prompt.tasks));
        let left_prompt_unanswered = has_new_prompt && stopped.is_some();
        if steps.is_empty() && !has_todos && !has_cause && !left_prompt_unanswered {
            return None;
        }

        let failed = last_failure(&steps);
        let never_ended = never_ended(from, &steps);
        let unsettled = unsettled(&steps);
        let prompts = trail.prompts().filter(|prompt| belongs(&prompt.tree, &prompt.tasks));
        let mut work = Self {
            session: from.session.name.clone(),
            liveness: from.session.liveness,
            prompts: prompts.map(|prompt| prompt.text.clone()).collect(),
            edited: last_edits(&steps).into_iter().map(|(_, file)| file).collect(),
            commands: commands(&steps).iter().map(|step| steps::line(from, step)).collect(),
            todos: if has_todos { todos(trail) } else { Vec::new() },
            failed: failed.map(|step| step.action.describe()),
            never_ended: never_ended.last().map(|step| step.action.describe()),
            state: from.state(),
            step_list: step_list(from, &steps),
            stopped,
            doubts: Doubts::about(from, &unsettled, &steps),
            has_work: steps.iter().any(|step| step.is_work()),
        };
        let todos = work.todos.iter().map(|todo| format!("its own to-do list: {todo}"));
        work.step_list.add_last(work.stopped.iter().cloned().chain(todos).collect());
        Some(work)
    }

    /// For a session that has only talked.
    pub fn idle(from: &SessionTrail) -> Self {
        let mut step_list = StepList::default();
        step_list.add_last(vec!["no command and no edit".to_owned()]);
        Self {
            session: from.session.name.clone(),
            liveness: from.session.liveness,
            state: from.state(),
            step_list,
            ..Self::default()
        }
    }

    /// `command` prints all of it.
    pub fn text(&self, size: usize, command: &str) -> String {
        format!("session {} ({}):\n{}", self.session, self.state, self.step_list.text(size, command))
    }

    /// What to find out before going on, whichever session came after this one.
    pub fn things_to_find_out(&self) -> Vec<String> {
        let questions = [
            (
                self.never_ended.is_some(),
                "find out what the call that never ended did, and do not repeat it blindly",
            ),
            (
                self.doubts.has_lost_job,
                "find out what became of the background work, and do not repeat it blindly",
            ),
            (self.doubts.has_running_job, "let the background work end, and do not start it again"),
            (
                self.doubts.was_cut_short,
                "find out how far the call that was cut short got, and do not repeat it blindly",
            ),
        ];
        questions.iter().filter(|(applies, _)| *applies).map(|(_, step)| (*step).to_owned()).collect()
    }

    /// For the last session of the work.
    pub fn things_to_mend(&self, git: &GitReport) -> Vec<String> {
        let mut steps = Vec::new();
        if let Some(command) = &self.failed {
            // A git command that stopped at a conflict has its own step.
            let is_conflict = git.has_stopped && command.contains("git ");
            if !is_conflict {
                steps.push("mend what is still failing".to_owned());
            }
        }
        if self.doubts.has_printed_failure {
            steps.push("look into the failure that a command printed, unless it was expected".to_owned());
        }
        steps
    }
}

/// What to do before going on with work that these sessions did, the earliest first.
pub fn first_steps(sessions: &[SessionWork], git: &GitReport) -> Vec<String> {
    let mut steps = Vec::new();
    for step in sessions.iter().flat_map(SessionWork::things_to_find_out) {
        if !steps.contains(&step) {
            steps.push(step);
        }
    }
    let last_at_work = sessions.iter().rfind(|session| session.has_work);
    steps.extend(last_at_work.map(|session| session.things_to_mend(git)).unwrap_or_default());
    steps
}

impl Doubts {
    fn about(from: &SessionTrail, unsettled: &[&Step], steps: &[&Step]) -> Self {
        let in_background =
            || unsettled.iter().filter(|step| step.outcome == Some(CallOutcome::InBackground));
        let hides_failure = |step: &&Step| {
            let is_unproven =
                step.outcome == Some(CallOutcome::Unknown) && matches!(step.action, Action::Run(_));
            is_unproven && reports_failure(&step.detail) && !has_run_again(step, steps)
        };
        Self {
            has_lost_job: in_background().any(|step| !from.runs_job_of(step)),
            has_running_job: in_background().any(|step| from.runs_job_of(step)),
            was_cut_short: unsettled.iter().any(|step| step.outcome == Some(CallOutcome::CutShort)),
            has_printed_failure: steps.iter().any(hides_failure),
        }
    }
}

fn step_list(from: &SessionTrail, steps: &[&Step]) -> StepList {
    let mut key_steps: Vec<(&Step, String)> = Vec::new();
    for step in never_ended(from, steps) {
        let call = step.action.describe();
        key_steps
            .push((step, format!("never ended, so it may have run wholly, in part or not at all: {call}")));
    }
    key_steps.extend(unsettled(steps).into_iter().map(|step| (step, steps::line(from, step))));
    key_steps.extend(last_failure(steps).map(|step| (step, line_of_failure(step, steps))));

    let with_detail = |line: String, step: &Step| [vec![line], steps::detail_lines(step)].concat();
    let routine = commands(steps);
    let mut step_list = StepList::default();
    for &step in steps {
        if let Some((_, line)) = key_steps.iter().find(|(key, _)| std::ptr::eq(*key, step)) {
            step_list.add_key(step.at, with_detail(line.clone(), step));
        } else if routine.iter().any(|shown| std::ptr::eq(*shown, step)) {
            step_list.add(step.at, with_detail(steps::line(from, step), step));
        }
    }
    for (at, file) in last_edits(steps).into_iter().rev() {
        step_list.add_edit(at, file);
    }
    step_list
}

fn line_of_failure(failed: &Step, steps: &[&Step]) -> String {
    let label = if failed.detail.contains("CONFLICT") {
        "stopped at a conflict"
    } else if steps.iter().any(|step| step.at > failed.at && !edited_by(step).is_empty()) {
        "failed, and was not run again after the last edit"
    } else {
        "still failing"
    };
    format!("{label}: {}", failed.action.describe())
}

/// Whether a record made at `recorded` can have left this step out.
fn is_news(step: &Step, recorded: Time, trail: &Trail) -> bool {
    match step.outcome {
        // It stands among the words.
        Some(CallOutcome::Refused) => false,
        _ if step.action == Action::Propose => false,
        // It may have gone on for long after the record.
        Some(CallOutcome::InBackground) => true,
        // The call that made the record began before it, and matters only if it then went wrong.
        Some(CallOutcome::Failed | CallOutcome::CutShort) => step.at >= recorded,
        Some(CallOutcome::Succeeded | CallOutcome::Unknown | CallOutcome::Denied) => {
            step.began >= recorded || step.job.is_some() && step.at >= recorded
        }
        // A call that made a record and never ended still matters, if the session did nothing after it.
        None => {
            let is_last_step = trail.steps.iter().all(|other| other.at <= step.at);
            step.at >= recorded || is_last_step || matches!(step.action, Action::Delegate(_))
        }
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

/// When each file was last edited, the latest first.
fn last_edits(steps: &[&Step]) -> Vec<(Time, String)> {
    let mut edits: Vec<(Time, String)> = Vec::new();
    for step in steps.iter().rev() {
        for path in edited_by(step) {
            if edits.iter().all(|(_, later)| later != path) {
                edits.push((step.at, path.clone()));
            }
        }
    }
    edits
}

/// The last few distinct commands, in order. If there are too many, those that only read are dropped first.
fn commands<'s>(steps: &[&'s Step]) -> Vec<&'s Step> {
    let mut shown: Vec<&Step> = Vec::new();
    for step in steps.iter().rev() {
        let is_edit = !edited_by(step).is_empty();
        let is_measurement = matches!(&step.action, Action::Run(command) if measures(command));
        let has_later_run = shown.iter().any(|later| later.action == step.action);
        let is_repeated = has_later_run && !is_measurement && !step.action.is_purged();
        if !is_edit && !is_repeated {
            shown.push(step);
        }
    }
    shown.sort_by_key(|step| !step.action.is_work());
    shown.truncate(MAX_COMMANDS);
    shown.reverse();
    shown.sort_by_key(|step| step.at);
    shown
}

fn last_few(mut steps: Vec<&Step>) -> Vec<&Step> {
    steps.split_off(steps.len().saturating_sub(MAX_UNSETTLED))
}

fn never_ended<'s>(from: &SessionTrail, steps: &[&'s Step]) -> Vec<&'s Step> {
    let Some(last) = steps.last().filter(|_| !from.is_in_a_call()) else { return Vec::new() };
    // A denied call fires no closing hook either, and the agent goes on to others. But in a turn that never
    // finished, those others may have run beside it, as a read does beside a long build.
    let counts = |step: &&Step| {
        let is_open = step.outcome.is_none() && step.action.is_work() && !has_run_again(step, steps);
        is_open && (step.at == last.at || from.trail.is_in_turn)
    };
    last_few(steps.iter().copied().filter(counts).collect())
}

/// Those that went to the background or were cut short.
fn unsettled<'s>(steps: &[&'s Step]) -> Vec<&'s Step> {
    let counts = |step: &&Step| match step.outcome {
        Some(CallOutcome::InBackground) => true,
        Some(CallOutcome::CutShort) => step.action.is_work() && !has_run_again(step, steps),
        _ => false,
    };
    last_few(steps.iter().copied().filter(counts).collect())
}

fn last_failure<'s>(steps: &[&'s Step]) -> Option<&'s Step> {
    steps.iter().copied().rfind(|step| {
        let is_work_command = matches!(step.action, Action::Run(_)) && step.action.is_work();
        is_work_command && step.outcome == Some(CallOutcome::Failed) && !has_run_again(step, steps)
    })
}

/// Whether a later run of the same command has ended. Any two runs of `crumbfs verify` count as one command, since
/// `resume` shows each task's own result anyway.
fn has_run_again(step: &Step, steps: &[&Step]) -> bool {
    let mut later = steps.iter().skip_while(|other| !std::ptr::eq(**other, step)).skip(1);
    later.any(|other| {
        let has_ended = match other.outcome {
            Some(CallOutcome::Succeeded | CallOutcome::Failed) => true,
            // A run that shows nothing does not mend a failure.
            Some(CallOutcome::Unknown) => {
                step.outcome != Some(CallOutcome::Failed) || !other.detail.is_empty()
            }
            _ => false,
        };
        has_ended && (other.action.is_like(&step.action) || runs_verify(other) && runs_verify(step))
    })
}

fn runs_verify(step: &Step) -> bool {
    matches!(&step.action, Action::Run(command) if command.contains("crumbfs verify "))
}
