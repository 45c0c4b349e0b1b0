//! `codex exec` and its events.

use jiff::ZonedDateTime;
use jiff::civil::DateTime;
use serde_json::Value;

use crate::hosts::headless::{Headless, Sign, id_of, sum_of};
use crate::hosts::payload::items;
use crate::model::text;
use crate::model::time::Time;

pub const HEADLESS: Headless = Headless {
    arguments: &["exec", "--json"],
    read_event,
    read_exit_code: |_| None,
    permission_flags: "--sandbox workspace-write",
    is_allowed_by_flags: |_| true,
    hides_tools_without: &[],
    hooks_advice: "run `crumbfs setup codex`, commit what it writes, and approve each hook in Codex's /hooks. \
        Its flag --dangerously-bypass-hook-trust runs all hooks with no approval",
    needs_hooks: false,
};

/// A failed turn has nothing but its message, which is the host's and never the model's.
const LIMITS: [&str; 4] = ["hit your usage limit", "Quota exceeded", "out of credits", "last status: 429"];

fn read_event(event: &Value) -> Vec<Sign> {
    let item = &event["item"];
    match event["type"].as_str() {
        Some("item.started") => {
            Vec::from_iter(describe(item).map(|call| Sign::CallBegins(id_of(&item["id"]), call)))
        }
        Some("item.completed") => of_completed(item),
        Some("turn.completed") => {
            vec![
                Sign::TotalTokens(sum_of(&event["usage"], &["input_tokens", "output_tokens"])),
                Sign::Completed,
            ]
        }
        Some("turn.failed") => of_failure(event["error"]["message"].as_str().unwrap_or_default()),
        _ => Vec::new(),
    }
}

fn describe(item: &Value) -> Option<String> {
    match item["type"].as_str()? {
        "command_execution" => Some(format!("shell: {}", item["command"].as_str()?)),
        "file_change" => Some(format!(
            "edit: {}",
            text::join(items(&item["changes"]).iter().map(|change| id_of(&change["path"])), ", ")
        )),
        "mcp_tool_call" | "collab_tool_call" => Some(id_of(&item["tool"])),
        _ => None,
    }
}

fn of_completed(item: &Value) -> Vec<Sign> {
    let mut signs = vec![Sign::CallEnds(id_of(&item["id"]))];
    match (item["type"].as_str(), item["status"].as_str()) {
        (Some("agent_message"), _) => signs.push(Sign::Words(id_of(&item["text"]))),
        // A patch that does not apply never becomes an item.
        (Some("file_change"), Some("failed" | "declined")) => {
            signs.push(Sign::Denied("apply_patch".to_owned()))
        }
        (Some("command_execution"), Some("declined")) => signs.push(Sign::Denied("shell".to_owned())),
        _ => {}
    }
    signs
}

fn of_failure(message: &str) -> Vec<Sign> {
    let mut signs = vec![Sign::Failed(message.to_owned())];
    if LIMITS.iter().any(|words| message.contains(words)) {
        signs.push(Sign::Limited);
        signs.extend(reset_in(message, &ZonedDateTime::now()).map(Sign::Resets));
    }
    signs
}

/// It names a local time, as `5:30 AM` for today or else as `Jan 2nd, 2027 5:30 AM`, and leaves out the seconds.
fn reset_in(message: &str, now: &ZonedDateTime) -> Option<Time> {
    let (_, written) = message.rsplit_once("ry again at ")?;
    let mut written = written.trim_end_matches('.').to_owned();
    for ending in ["st,", "nd,", "rd,", "th,"] {
        written = written.replace(ending, ",");
    }
    if !written.contains(',') {
        written = format!("{} {written}", now.strftime("%b %d, %Y"));
    }
    let reset = DateTime::strptime("%b %d, %Y %I:%M %p", &written)
        .ok()?
        .to_zoned_datetime(now.time_zone().clone())
        .ok()?;
    Some(Time(reset.timestamp().as_millisecond() + 60_000))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_is_read_in_both_forms() {
        let now: ZonedDateTime = "2027-01-01T04:00:00+00:00[UTC]".parse().unwrap();
        let minutes_until =
            |words| reset_in(words, &now).map(|at| (at.0 - now.timestamp().as_millisecond()) / 60_000);
        assert_eq!(minutes_until("or try again at 5:30 AM."), Some(91));
        assert_eq!(minutes_until("Try again at Jan 2nd, 2027 4:00 PM."), Some(36 * 60 + 1));
        assert_eq!(minutes_until("Try again later."), None);
    }
}
