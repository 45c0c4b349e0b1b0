//! The one interface behind which hosts differ. Its default methods are the conventions that most hosts share.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Hook;
use super::headless::Headless;
use super::payload::{CallResult, Payload};
use super::setup::choices::Choices;
use super::setup::edits::{FileEdit, PlannedEdit};
use super::setup::hook_format::{HookFormat, HookLine};
use super::tool::ToolKind;
use super::waking::Waking;
use crate::model::trail::entry::Speech;
use crate::model::trail::transcript::TranscriptEnd;

pub const SHARED_INSTRUCTIONS: &str = "AGENTS.md";
pub const SHARED_SKILL: &str = ".agents/skills/crumbfs/SKILL.md";

/// A host's files, from the top of the work tree.
pub struct HostPaths {
    /// The file that wires in the hooks.
    pub hooks: &'static str,
    pub instructions: &'static str,
    pub skill: &'static str,
    /// What shows that a project uses this host. Instructions that several hosts read do not.
    pub signs: &'static [&'static str],
    /// Where it makes worktrees of its own.
    pub worktrees: Option<&'static str>,
    pub user_folder: SettingsFolder,
}

/// `$variable/inside` if that variable is set, and otherwise `~/usual/inside`.
pub struct SettingsFolder {
    pub variable: Option<&'static str>,
    pub usual: &'static str,
    pub inside: &'static str,
}

/// The project that is being set up.
#[derive(Clone, Copy)]
pub struct SetupSite<'p> {
    pub top: &'p Path,
    pub mount_point: &'p Path,
}

/// How to read a transcript that has a JSON object on each line.
#[derive(Clone, Copy)]
pub struct TranscriptFormat {
    /// Adds one line to what the earlier ones have shown. Returns whether it is a message of a known shape.
    pub add_line: fn(&mut TranscriptEnd, &Value) -> bool,
    /// Whether it shows usage limits and commands' exit codes, and no hook does.
    pub has_what_hooks_lack: bool,
}

/// Gives the value of a variable in a hook's environment.
pub type HookVariables<'v> = &'v dyn Fn(&str) -> Option<String>;

pub trait HostAdapter {
    fn paths(&self) -> HostPaths;

    /// Its events, each with the hook that it runs.
    fn events(&self) -> &'static [(&'static str, Hook)];

    /// Its tools. One that is not here is taken to change files. The names have no capitals and no separators.
    fn tools(&self) -> &'static [(&'static str, ToolKind)];

    // Reading a hook's input.

    /// Whether there is a sign that this host runs the hook. It is asked only where hosts share hooks.
    fn is_running(&self, _input: &Value, _variables: HookVariables) -> bool {
        false
    }

    fn read(&self, input: &Value) -> Payload {
        Payload::read(input)
    }

    /// For a tool that is in no host's list. The name is as the host gives it.
    fn is_mcp_tool(&self, name: &str) -> bool {
        name.to_lowercase().starts_with("mcp")
    }

    /// For a call that has returned.
    fn result(&self, payload: &Payload) -> CallResult {
        payload.result()
    }

    /// For a call that has put a plan or a question to the user: the plan if it was approved, or the answer.
    fn decision(&self, _payload: &Payload) -> Option<(Speech, String)> {
        None
    }

    fn transcript_format(&self) -> Option<TranscriptFormat> {
        None
    }

    fn enters_worktree(&self, _payload: &Payload) -> bool {
        false
    }

    fn removes_worktree(&self, _payload: &Payload) -> bool {
        false
    }

    /// The prompt of a subagent that this call starts, if changing it is the only way to tell that subagent anything.
    fn subagent_prompt<'p>(&self, _hook: Hook, _payload: &'p Payload) -> Option<&'p str> {
        None
    }

    // Replying.

    /// Whether it shows news from this hook to its model.
    fn can_tell(&self, hook: Hook) -> bool {
        matches!(hook, Hook::Prompt | Hook::Tool)
    }

    /// What to print so that it gives `text` to its model.
    fn reply(&self, hook: Hook, payload: &Payload, text: &str) -> String {
        self.usual_reply(hook, payload, text).to_string()
    }

    fn usual_reply(&self, hook: Hook, payload: &Payload, text: &str) -> Value {
        let first_event = self.events().iter().find(|(_, runs)| *runs == hook).map(|(name, _)| *name);
        let event = payload.event.as_deref().or(first_event);
        json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } })
    }

    /// What to print before a call, so that it does not run and its model reads `text` instead.
    fn denial(&self, text: &str) -> String {
        let output = json!({
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": "crumbfs stopped this call, because your task has passed to another agent.",
            "additionalContext": text,
        });
        json!({ "hookSpecificOutput": output }).to_string()
    }

    /// What to print when there is nothing to say.
    fn empty_reply(&self) -> &'static str {
        ""
    }

    // Starting a turn.

    /// `None` if a run cannot start it.
    fn headless(&self) -> Option<Headless> {
        None
    }

    /// `None` if its idle sessions cannot be woken, or if the hook's environment shows that this one must not be.
    fn waking(&self, _variables: HookVariables) -> Option<Waking> {
        None
    }

    // Setting up.

    /// The edit of its file of hooks.
    fn hooks(&self, line: HookLine) -> FileEdit {
        HookFormat::USUAL.edit(self.events(), line)
    }

    /// What setup writes besides the hooks, the instructions and the skill.
    fn own_edits(&self, choices: Choices, site: SetupSite) -> Vec<PlannedEdit>;

    /// What the user must do before new hooks run.
    fn first_start(&self) -> &'static str;

    /// Whether that holds for hooks in the user's own settings too.
    fn needs_user_hooks_approved(&self) -> bool {
        false
    }

    /// The file of settings that turns all hooks off, and that setting. `user_file` has the user's own hooks.
    fn what_disables_hooks(
        &self,
        _top: &Path,
        _user_file: Option<PathBuf>,
    ) -> Option<(PathBuf, &'static str)> {
        None
    }

    /// Whether, with no mount, only MCP lets its agent record each step unhindered.
    fn needs_mcp_without_mount(&self) -> bool {
        false
    }

    fn has_auto_memory(&self) -> bool {
        false
    }

    /// Whether setup has allowed anything in advance here.
    fn has_allow_list(&self, _top: &Path) -> bool {
        false
    }

    /// What these choices allow in advance, in words for the user.
    fn permissions_advice(&self, _choices: Choices) -> Option<String> {
        None
    }
}
