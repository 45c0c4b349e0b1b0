//! What Gemini CLI's hooks and chat file show of the conversation. It words a call's result for the model, so that is
//! all there is to go by.

use std::path::Path;

use serde_json::Value;

use crate::hosts::notices;
use crate::hosts::payload::{CallResult, Payload, items, texts_in, time_of};
use crate::hosts::tool::stand_in_id;
use crate::model::text;
use crate::model::trail::action::CallOutcome;
use crate::model::trail::entry::Speech;
use crate::model::trail::transcript::TranscriptEnd;
use crate::platform::read_end;

const PLAN_FILE_BYTES: u64 = 1 << 20;

pub fn result(payload: &Payload) -> CallResult {
    let mut result = payload.result();
    let content = texts_in(&payload.response["llmContent"]);
    let content = notices::inside(&content, "untrusted_context").unwrap_or(&content);
    result.output = content.strip_prefix("Output: ").unwrap_or(content).to_owned();
    if result.outcome == CallOutcome::Failed {
        return result;
    }
    if payload.uses_tool("run_shell_command") {
        result.outcome = outcome_of_command(content);
    } else if payload.uses_tool("invoke_agent") && !content.contains("Termination Reason: GOAL") {
        result.outcome = CallOutcome::Unknown;
    } else if let Some(rest) = content.strip_prefix("Plan rejected.") {
        result.outcome = CallOutcome::Refused;
        let feedback = rest.strip_prefix(" User feedback: ").unwrap_or_default();
        feedback.split("\n\nThe plan is stored").next().unwrap_or_default().clone_into(&mut result.output);
    }
    result
}

fn outcome_of_command(content: &str) -> CallOutcome {
    const CUT_SHORT: [&str; 2] = ["Command was automatically cancelled", "Command was cancelled by user"];
    const IN_BACKGROUND: [&str; 2] = ["Command moved to background", "Command is running in background"];
    let ends_with = |start: &str| content.lines().rev().take(4).any(|line| line.starts_with(start));
    if CUT_SHORT.iter().any(|start| content.starts_with(start)) {
        CallOutcome::CutShort
    } else if IN_BACKGROUND.iter().any(|start| content.starts_with(start)) {
        CallOutcome::InBackground
    } else if ends_with("Exit Code: ") || ends_with("Signal: ") {
        CallOutcome::Failed
    } else if content.starts_with("Output: ") {
        CallOutcome::Succeeded
    } else {
        CallOutcome::Unknown
    }
}

pub fn decision(payload: &Payload) -> Option<(Speech, String)> {
    let shown = payload.response["returnDisplay"].as_str()?;
    if let Some(path) = shown.strip_prefix("Plan approved: ") {
        let plan = read_end(Path::new(path), PLAN_FILE_BYTES).ok()?;
        return Some((Speech::Plan, text::decode(&plan).into_owned()));
    }
    let answers = shown.strip_prefix("**User answered:**")?;
    Some((Speech::Choice, text::join(answers.split_whitespace(), " ")))
}

pub fn add_line(end: &mut TranscriptEnd, line: &Value) -> bool {
    let content = &line["content"];
    match line["type"].as_str() {
        // A call's result is the user's message too, and has no text.
        Some("user") if texts_in(content).is_empty() => {}
        Some("user") => end.begin_turn(),
        Some("gemini") => {
            // One with no model is the host's own.
            if line["model"].is_string() {
                end.add_remark(&texts_in(content), time_of(line));
            }
            items(&line["toolCalls"]).iter().for_each(|call| add_call(end, call));
        }
        _ => return false,
    }
    true
}

fn add_call(end: &mut TranscriptEnd, call: &Value) {
    let error = call["result"][0]["functionResponse"]["response"]["error"].as_str().unwrap_or_default();
    let outcome = match call["status"].as_str() {
        Some("cancelled") if error.contains("User denied execution") => Some(CallOutcome::Refused),
        Some("cancelled") => Some(CallOutcome::CutShort),
        _ => None,
    };
    end.set_outcome(&stand_in_id(call["name"].as_str().unwrap_or_default(), &call["args"]), outcome, "");
}
