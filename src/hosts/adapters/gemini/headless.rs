//! Gemini CLI with no terminal, and its events.

use serde_json::Value;

use crate::hosts::headless::{Headless, Sign, describe_call, id_of, sum_of};

pub const HEADLESS: Headless = Headless {
    arguments: &["--output-format", "stream-json"],
    read_event,
    read_exit_code,
    permission_flags: "--approval-mode yolo",
    is_allowed_by_flags: |_| true,
    hides_tools_without: &["--approval-mode", "--yolo", "-y", "--allowed-tools", "--policy"],
    hooks_advice: "run `crumbfs setup gemini`, commit what it writes, and start Gemini CLI once in the folder of the worktrees, to trust that",
    needs_hooks: false,
};

/// The tools that it leaves out when it could not ask for them.
const WRITING_TOOLS: [&str; 3] = ["write_file", "replace", "run_shell_command"];

fn read_exit_code(code: u8) -> Option<Sign> {
    match code {
        // It ends with the HTTP status, of which a system keeps one byte.
        173 => Some(Sign::Limited),
        55 => Some(Sign::Refused(
            "it does not trust the new worktree",
            "start it once in the folder of the worktrees, and trust that; or pass --agent 'gemini --skip-trust'",
        )),
        41 => Some(Sign::Refused("it is not signed in", "start it once by hand, and sign in")),
        _ => None,
    }
}

fn read_event(event: &Value) -> Vec<Sign> {
    let call = id_of(&event["tool_id"]);
    match event["type"].as_str() {
        Some("message") if event["role"] == "assistant" => vec![Sign::Words(id_of(&event["content"]))],
        Some("tool_use") => {
            vec![Sign::CallBegins(call, describe_call(&event["tool_name"], &event["parameters"]))]
        }
        Some("tool_result") => {
            let tool = call.split("__").next().unwrap_or_default();
            let is_denied = match event["error"]["type"].as_str() {
                Some("policy_violation") => true,
                Some("tool_not_registered") => WRITING_TOOLS.contains(&tool),
                _ => false,
            };
            let denial = is_denied.then(|| Sign::Denied(tool.to_owned()));
            denial.into_iter().chain([Sign::CallEnds(call)]).collect()
        }
        Some("result") => {
            let end = match event["status"] == "success" {
                true => Sign::Completed,
                false => Sign::Failed(id_of(&event["error"]["message"])),
            };
            vec![Sign::TotalTokens(sum_of(&event["stats"], &["total_tokens"])), end]
        }
        _ => Vec::new(),
    }
}
