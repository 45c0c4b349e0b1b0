//! What Claude Code's hooks and transcript show of the conversation.

use serde_json::Value;

use crate::hosts::notices;
use crate::hosts::payload::{CallResult, Payload, items, text_of, texts_in, time_of};
use crate::hosts::tool::field;
use crate::model::text;
use crate::model::trail::action::CallOutcome;
use crate::model::trail::entry::{Speech, Stop};
use crate::model::trail::transcript::TranscriptEnd;

const INTERRUPTED: &str = "[Request interrupted by user";
const REFUSED: &str = "The user doesn't want to proceed with this tool use";

pub fn payload(input: &Value) -> Payload {
    let mut payload = Payload::read(input);
    if payload.event.as_deref() == Some("StopFailure") {
        // What it gives as the model's last message is its own.
        payload.stop = Some(stop(&input["error"], payload.reply.take()));
    }
    if let Some(jobs) = input["background_tasks"].as_array() {
        payload.running_jobs = Some(jobs.iter().filter_map(|job| text_of(&job["id"])).collect());
    }
    if input["is_interrupt"] == true {
        payload.response = serde_json::json!({ "interrupted": true });
    }
    payload
}

fn stop(kind: &Value, message: Option<String>) -> Stop {
    let message = message.or(text_of(kind)).unwrap_or_default();
    match kind.as_str() {
        Some("rate_limit" | "billing_error") => Stop::Limit { resets: None, message },
        _ => Stop::Error(message),
    }
}

/// It has an event of its own for a failure, so the usual one proves a success, unless it says more.
pub fn result(payload: &Payload) -> CallResult {
    let response = &payload.response;
    let mut result = payload.result();
    result.job = text_of(&response["backgroundTaskId"]);
    if payload.uses_tool("Monitor") {
        result.job = text_of(&response["taskId"]);
    } else if response["isAsync"] == true {
        result.job = text_of(&response["agentId"]);
    } else if response["agentId"].is_string() {
        result.output = texts_in(&response["content"]);
    }
    let has_timed_out = result.output.lines().take(2).any(|line| line.starts_with("Command timed out"));
    result.outcome = match result.outcome {
        _ if result.job.is_some() => CallOutcome::InBackground,
        _ if response["interrupted"] == true => CallOutcome::CutShort,
        CallOutcome::Failed if has_timed_out => CallOutcome::CutShort,
        // It takes some exit codes, such as grep's 1, for no failure.
        CallOutcome::Unknown if response["returnCodeInterpretation"].is_null() => CallOutcome::Succeeded,
        outcome => outcome,
    };
    result
}

pub fn decision(payload: &Payload) -> Option<(Speech, String)> {
    if payload.has_failed {
        return None;
    }
    let both = [&payload.response, &payload.arguments];
    if payload.uses_tool("ExitPlanMode") {
        return Some((Speech::Plan, both.iter().find_map(|object| text_of(&object["plan"]))?));
    }
    let answers = both.iter().find_map(|object| object["answers"].as_object())?;
    let lines = answers.iter().map(|(question, answer)| format!("{question} → {}", texts_in(answer)));
    Some((Speech::Choice, text::join(lines, "\n")))
}

pub fn add_line(end: &mut TranscriptEnd, line: &Value) -> bool {
    let content = &line["message"]["content"];
    match line["type"].as_str() {
        Some("assistant" | "user") if content.is_null() => return false,
        Some("assistant" | "user") if line["isSidechain"] == true => {}
        Some("assistant") if line["isApiErrorMessage"] == true => {
            end.stop = Some(stop(&line["error"], Some(texts_in(content))));
        }
        // The host itself has written it.
        Some("assistant") if line["message"]["model"] == "<synthetic>" => {}
        Some("assistant") => {
            end.stop = None;
            end.add_remark(&texts_in(content), time_of(line));
        }
        Some("user") => add_users_line(end, line, content),
        _ => return false,
    }
    true
}

fn add_users_line(end: &mut TranscriptEnd, line: &Value, content: &Value) {
    for block in items(content).iter().filter(|block| block["is_error"] == true) {
        let Some(id) = block["tool_use_id"].as_str() else { continue };
        let message = texts_in(&block["content"]);
        if message.starts_with(REFUSED) && may_be_before_run(line) {
            let quoted = message.split_once("the user said:").map(|(_, reason)| reason);
            end.set_outcome(
                id,
                Some(CallOutcome::Refused),
                field(line, &["userFeedback"]).or(quoted).unwrap_or_default(),
            );
        } else if line["permissionDecision"]["decision"] == "reject" {
            end.set_outcome(id, Some(CallOutcome::Denied), "");
        } else if message.starts_with(REFUSED) || message.contains(INTERRUPTED) {
            end.set_outcome(id, Some(CallOutcome::CutShort), "");
        }
    }
    let typed = texts_in(content);
    let is_hosts = line["isMeta"] == true || line["isCompactSummary"] == true;
    if typed.starts_with(INTERRUPTED) {
        end.stop = Some(Stop::Interrupted);
    } else if !is_hosts && notices::split(&typed).0.is_some() {
        end.begin_turn();
    }
}

/// It words the interruption of a running call as it does a refusal.
fn may_be_before_run(line: &Value) -> bool {
    let is_refusal =
        line["toolDenialBeforeRun"] == true || line["permissionDecision"]["decision"] == "reject";
    // Older releases mark neither.
    is_refusal || line["toolDenialKind"].is_null()
}
