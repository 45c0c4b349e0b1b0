//! What Claude Code may do without asking.

use std::path::Path;

use crate::hosts::setup::choices::Choices;
use crate::hosts::setup::edits::FileEdit;
use crate::hosts::setup::json::{self, JsonEdit};

/// Claude Code may run these unasked. A wildcard stands only after `--`, so that it lets no `--db` or `--force` through.
const ALLOWED_COMMANDS: [&str; 9] = [
    "resume",
    "roster",
    "ready",
    "list",
    "errors",
    "claim --next",
    "heartbeat",
    "cat README.md",
    "write -- tasks/*",
];
/// An allow list that has this rule came from setup.
const FIRST_RULE: &str = "Skill(crumbfs)";
const ALLOWED_TOOLS: [&str; 13] = [
    "context_resume",
    "context_get",
    "context_set",
    "roster",
    "search",
    "todo_list",
    "todo_get",
    "todo_next",
    "todo_create",
    "todo_claim",
    "todo_heartbeat",
    "todo_release",
    "memory_get",
];

pub fn rules(with_mcp: bool) -> Vec<String> {
    let mut rules = vec![FIRST_RULE.to_owned(), "Edit(/.crumbs/**)".to_owned()];
    rules.extend(ALLOWED_COMMANDS.map(|command| format!("Bash(crumbfs {command})")));
    if with_mcp {
        rules.extend(ALLOWED_TOOLS.map(|tool| format!("mcp__crumbfs__{tool}")));
    }
    rules
}

/// If the user wants none, it takes out any that an earlier setup added.
pub fn edit(choices: Choices) -> FileEdit {
    let allow = |with_mcp| JsonEdit::Items { path: vec!["permissions", "allow"], items: rules(with_mcp) };
    if choices.permissions {
        FileEdit::Json(vec![allow(choices.mcp)])
    } else {
        FileEdit::Json(vec![JsonEdit::Without(Box::new(allow(true)))])
    }
}

pub fn are_in(settings: &Path) -> bool {
    let allowed = &json::read(settings)["permissions"]["allow"];
    allowed.as_array().is_some_and(|rules| rules.iter().any(|rule| rule == FIRST_RULE))
}
