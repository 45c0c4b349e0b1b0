//! What Codex's hooks and rollout file show of the conversation.

use serde_json::Value;

use crate::hosts::payload::{CallResult, Payload, items, text_of, texts_in, time_of};
use crate::model::trail::action::CallOutcome;
use crate::model::trail::entry::{Speech, Stop};
use crate::model::trail::transcript::TranscriptEnd;

/// The call that starts a subagent returns at once.
pub fn result(payload: &Payload) -> CallResult {
    let result = payload.result();
    let starts_subagent = payload.tool.as_ref().is_some_and(|tool| tool.ends_with("spawn_agent"));
    if starts_subagent && result.outcome == CallOutcome::Succeeded {
        return CallResult { outcome: CallOutcome::InBackground, output: String::new(), job: None };
    }
    result
}

pub fn decision(payload: &Payload) -> Option<(Speech, String)> {
    let mut lines = Vec::new();
    for question in items(&payload.arguments["questions"]) {
        let answers = &payload.response["answers"][question["id"].as_str()?]["answers"];
        if answers.is_array() {
            lines.push(format!("{} → {}", texts_in(&question["question"]), texts_in(answers)));
        }
    }
    if lines.is_empty() { None } else { Some((Speech::Choice, lines.join("\n"))) }
}

pub fn add_line(end: &mut TranscriptEnd, line: &Value) -> bool {
    let event = &line["payload"];
    match event["type"].as_str() {
        Some("message") if event["role"] == "assistant" => {
            end.add_remark(&texts_in(&event["content"]), time_of(line))
        }
        Some("task_started") => end.stop = None,
        Some("task_complete") => end.stop = stop(&event["error"]),
        Some("turn_aborted") => end.stop = Some(Stop::Interrupted),
        Some("item_completed") => add_item(end, &event["item"]),
        _ => return false,
    }
    true
}

fn stop(error: &Value) -> Option<Stop> {
    let message = text_of(&error["message"])?;
    let is_limit = error["codex_error_info"] == "usage_limit_exceeded";
    Some(if is_limit { Stop::Limit { resets: None, message } } else { Stop::Error(message) })
}

fn add_item(end: &mut TranscriptEnd, item: &Value) {
    if item["type"] == "UserMessage" {
        return end.begin_turn();
    }
    let outcome = match (item["status"].as_str(), item["exit_code"].as_i64()) {
        (Some("declined"), _) => CallOutcome::Refused,
        (Some("failed"), _) => CallOutcome::Failed,
        (Some("completed"), Some(0)) => CallOutcome::Succeeded,
        (Some("completed"), None) if item["type"] == "FileChange" => CallOutcome::Succeeded,
        _ => return,
    };
    end.set_outcome(item["id"].as_str().unwrap_or_default(), Some(outcome), "");
}
