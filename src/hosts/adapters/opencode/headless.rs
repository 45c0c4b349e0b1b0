//! `opencode run` and its events. It prints a call only once that has ended, and nothing at a usage limit.

use serde_json::Value;

use crate::hosts::headless::{Headless, Sign, describe_call, id_of, sum_of};
use crate::hosts::payload::text_of;

/// How the error of a call begins that did not run.
pub const REFUSED: &str = "The user rejected permission";
pub const DENIED: &str = "The user has specified a rule";

pub const HEADLESS: Headless = Headless {
    arguments: &["run", "--format", "json"],
    read_event,
    read_exit_code: |_| None,
    permission_flags: "--auto",
    is_allowed_by_flags: |_| true,
    hides_tools_without: &[],
    hooks_advice: "run `crumbfs setup opencode`, and commit what it writes",
    needs_hooks: true,
};

fn read_event(event: &Value) -> Vec<Sign> {
    let part = &event["part"];
    match event["type"].as_str() {
        Some("text") => vec![Sign::Words(id_of(&part["text"]))],
        Some("tool_use") => {
            let call = id_of(&part["callID"]);
            let description = describe_call(&part["tool"], &part["state"]["input"]);
            let mut signs = vec![Sign::CallBegins(call.clone(), description), Sign::CallEnds(call)];
            let error = id_of(&part["state"]["error"]);
            if error.starts_with(REFUSED) || error.starts_with(DENIED) {
                signs.push(Sign::Denied(id_of(&part["tool"])));
            }
            signs
        }
        Some("step_finish") => {
            let tokens = &part["tokens"];
            let count = sum_of(tokens, &["input", "output", "reasoning"])
                .saturating_add(sum_of(&tokens["cache"], &["read", "write"]));
            let mut signs = vec![Sign::Tokens(id_of(&part["id"]), count)];
            signs.extend((part["reason"] == "stop").then_some(Sign::Completed));
            signs
        }
        Some("error") => {
            let error = &event["error"];
            let message = text_of(&error["data"]["message"]).unwrap_or_else(|| id_of(&error["name"]));
            let limit = (error["data"]["statusCode"] == 429).then_some(Sign::Limited);
            limit.into_iter().chain([Sign::Failed(message)]).collect()
        }
        _ => Vec::new(),
    }
}
