//! Hosts send their own notices as prompts. These are not the user's words.

use crate::model::text;
use crate::model::trail::action::CallOutcome;
use crate::model::trail::entry::CallEnd;

const JOB_NOTICE: &str = "task-notification";
const OWN_NOTICE: &str = "crumbfs";
const TAGS: [&str; 12] = [
    JOB_NOTICE,
    OWN_NOTICE,
    "hook_context",
    "hook_prompt",
    "ide_opened_file",
    "ide_selection",
    "local-command-caveat",
    "local-command-stdout",
    "subagent_notification",
    "system-reminder",
    "teammate-message",
    "turn_aborted",
];

/// A prompt that crumbfs itself sends, marked so that no trail takes it for the user's words.
pub fn as_own_notice(words: &str) -> String {
    let end = format!("</{OWN_NOTICE}>");
    let words = words.replace(&end, &format!("</ {OWN_NOTICE}>"));
    format!("<{OWN_NOTICE}>\n{}{end}\n", text::ended(&words))
}

/// What the user has typed, if anything, and the jobs whose end a notice announces.
pub fn split(prompt: &str) -> (Option<String>, Vec<CallEnd>) {
    let mut ended = Vec::new();
    let mut rest = text::trim(prompt);
    while let Some(tag) = TAGS.iter().find(|tag| opens(rest, tag))
        && let Some((notice, after)) = rest.split_once(&format!("</{tag}>"))
    {
        if *tag == JOB_NOTICE {
            ended.extend(end_of_job(notice));
        }
        rest = text::trim(after);
    }
    (Some(rest.to_owned()).filter(|typed| !typed.is_empty()), ended)
}

fn opens(text: &str, tag: &str) -> bool {
    let after = text.strip_prefix('<').and_then(|rest| rest.strip_prefix(tag));
    after.is_some_and(|after| after.starts_with(['>', ' ']))
}

/// A monitor also sends a notice for each line that it prints. Those have no status.
fn end_of_job(notice: &str) -> Option<CallEnd> {
    let header = notice.split("<event>").next()?;
    let summary = inside(header, "summary").unwrap_or_default();
    let outcome = match inside(header, "status")? {
        "completed" if summary.ends_with("(exit code 0)") => CallOutcome::Succeeded,
        "completed" => CallOutcome::Unknown,
        "failed" => CallOutcome::Failed,
        "killed" | "stopped" => CallOutcome::CutShort,
        _ => return None,
    };
    let id = inside(header, "task-id").or(inside(header, "tool-use-id"))?;
    Some(CallEnd {
        id: id.to_owned(),
        outcome,
        detail: inside(notice, "result").unwrap_or_default().to_owned(),
    })
}

pub fn inside<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    let (_, after) = text.split_once(&format!("<{tag}>"))?;
    Some(after.split_once(&format!("</{tag}>"))?.0.trim())
}
