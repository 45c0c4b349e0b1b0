//! `claude -p` and its events.

use serde_json::Value;

use crate::hosts::headless::{Headless, Sign, describe_call, id_of, sum_of};
use crate::hosts::payload::{items, text_of, texts_in};
use crate::model::time::Time;

pub const HEADLESS: Headless = Headless {
    arguments: &["-p", "--output-format", "stream-json", "--verbose"],
    read_event,
    read_exit_code: |_| None,
    permission_flags: "--permission-mode acceptEdits --allowedTools Bash",
    is_allowed_by_flags: |tool| ["Bash", "Edit", "NotebookEdit", "Write"].contains(&tool),
    hides_tools_without: &[],
    hooks_advice: "run `crumbfs setup claude`, and commit what it writes",
    needs_hooks: false,
};

fn read_event(event: &Value) -> Vec<Sign> {
    match event["type"].as_str() {
        Some("assistant") => of_message(event),
        Some("user") => {
            let results =
                items(&event["message"]["content"]).iter().filter(|block| block["type"] == "tool_result");
            results.map(|block| Sign::CallEnds(id_of(&block["tool_use_id"]))).collect()
        }
        // It may go on all the same, on extra usage.
        Some("rate_limit_event") if event["rate_limit_info"]["status"] == "rejected" => {
            let seconds = event["rate_limit_info"]["resetsAt"].as_i64();
            Vec::from_iter(seconds.map(|seconds| Sign::Resets(Time(seconds.saturating_mul(1000)))))
        }
        Some("result") => of_result(event),
        _ => Vec::new(),
    }
}

fn of_message(event: &Value) -> Vec<Sign> {
    const COUNTS: [&str; 4] =
        ["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    // The host itself has written such a message. A subagent's error ends only that subagent.
    if let Some(error) = event["error"].as_str() {
        let is_limit =
            matches!(error, "rate_limit" | "billing_error") && event["parent_tool_use_id"].is_null();
        return Vec::from_iter(is_limit.then_some(Sign::Limited));
    }
    let message = &event["message"];
    let mut signs = vec![Sign::Tokens(id_of(&message["id"]), sum_of(&message["usage"], &COUNTS))];
    signs.push(Sign::Words(texts_in(&message["content"])));
    for call in items(&message["content"]).iter().filter(|block| block["type"] == "tool_use") {
        signs.push(Sign::CallBegins(id_of(&call["id"]), describe_call(&call["name"], &call["input"])));
    }
    signs
}

fn of_result(result: &Value) -> Vec<Sign> {
    const COUNTS: [&str; 4] =
        ["inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"];
    let models = result["modelUsage"].as_object().into_iter().flat_map(|models| models.values());
    let mut signs =
        vec![Sign::TotalTokens(models.map(|usage| sum_of(usage, &COUNTS)).fold(0, u64::saturating_add))];
    signs.extend(
        items(&result["permission_denials"]).iter().map(|denial| Sign::Denied(id_of(&denial["tool_name"]))),
    );
    if result["api_error_status"] == 429 {
        signs.push(Sign::Limited);
    }
    signs.push(match result["is_error"] == true {
        true => Sign::Failed(text_of(&result["result"]).or(text_of(&result["subtype"])).unwrap_or_default()),
        false => Sign::Completed,
    });
    signs
}
