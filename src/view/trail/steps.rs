//! A session's steps and its stop, in words.

use jiff::tz::TimeZone;

use super::SessionTrail;
use crate::model::session::Liveness;
use crate::model::text;
use crate::model::trail::Step;
use crate::model::trail::action::{Action, CallOutcome};
use crate::model::trail::entry::Stop;

/// Such as `succeeded: make`.
pub fn line(from: &SessionTrail, step: &Step) -> String {
    let is_subagent = matches!(step.action, Action::Delegate(_));
    let outcome = match step.outcome {
        // That a subagent has ended says nothing of its work.
        Some(CallOutcome::Succeeded | CallOutcome::Unknown) if is_subagent => "ended",
        Some(CallOutcome::Succeeded) => "succeeded",
        Some(CallOutcome::Failed) => "failed",
        Some(CallOutcome::Unknown) => "ran",
        Some(CallOutcome::InBackground) if from.runs_job_of(step) => "running in the background",
        Some(CallOutcome::InBackground) => "went to the background, and no hook saw it end",
        Some(CallOutcome::CutShort) => "cut short, so it may have run in part",
        Some(CallOutcome::Refused) => "refused by the user, so it did not run",
        Some(CallOutcome::Denied) => "not allowed, so it did not run",
        None if from.is_in_a_call() => "running",
        None => "requested, and no hook saw it end",
    };
    format!("{outcome}: {}", step.action.describe())
}

/// What belongs below that line.
pub fn detail_lines(step: &Step) -> Vec<String> {
    let label = match (&step.action, step.outcome) {
        (_, Some(CallOutcome::Refused)) => "the user said",
        (Action::Delegate(_), _) => "it said",
        _ => "printed",
    };
    let lines = text::lines(&step.detail).filter(|line| !line.trim().is_empty());
    lines.map(|line| format!("  {label}: {line}")).collect()
}

/// Why it has stopped in mid-turn, if it has.
pub fn why_stopped(from: &SessionTrail, zone: &TimeZone) -> Option<String> {
    let with_message = |cause: String, message: &str| {
        if message.is_empty() { cause } else { format!("{cause}. Its host said: {message}") }
    };
    Some(match (&from.trail.stop, from.session.liveness) {
        (Some(Stop::Limit { resets, message }), _) => {
            let reset = resets.map_or(String::new(), |at| format!(" that resets at {}", at.local(zone)));
            with_message(format!("it stopped at a usage limit{reset}"), message)
        }
        (Some(Stop::Error(message)), _) => with_message("it stopped at an error".to_owned(), message),
        (Some(Stop::Interrupted), _) => "the user interrupted it".to_owned(),
        (None, _) if from.is_cleared => return None,
        (None, _) if from.session.limit.is_some() => "it stopped at a usage limit".to_owned(),
        (None, Liveness::Gone) if from.trail.is_in_turn => {
            "its process died before it had answered".to_owned()
        }
        (None, Liveness::Ended) if from.trail.is_in_turn => "it exited before it had answered".to_owned(),
        (None, _) => return None,
    })
}
