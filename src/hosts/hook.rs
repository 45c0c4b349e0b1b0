//! Reading what a host gives a hook, and writing the reply that it expects.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Hook, Host, tool_input};
use crate::model::session::event::{Event, HookSource, Occasion};
use crate::model::task::name::MOUNT_POINT;
use crate::platform::paths;

/// A longer id is ignored.
const ID_BYTES: usize = 256;

/// One run of a hook.
pub struct HookCall {
    pub hook: Hook,
    /// The host that runs it.
    pub host: Host,
    /// Whether it is one of Claude Code's hooks, which Cursor and Copilot run as well as their own.
    pub is_borrowed: bool,
    pub(super) input: Value,
}

impl HookCall {
    /// `written_for` is the host that the hook's command line names.
    pub fn new(
        hook: Hook,
        written_for: Host,
        input: Value,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Self {
        // Claude Code itself may be running in Cursor's or Copilot's terminal, and inherit its variables.
        let is_claude = variable("CLAUDE_CODE_SESSION_ID").is_some_and(|id| input["session_id"] == id);
        let host = match written_for {
            Host::Claude if is_claude => Host::Claude,
            Host::Claude if variable("CURSOR_VERSION").is_some() => Host::Cursor,
            Host::Claude if !input["timestamp"].is_null() => Host::Copilot,
            named => named,
        };
        Self { hook, host, is_borrowed: host != written_for, input }
    }

    /// The first of these keys that has text. Hosts differ in their names.
    fn text(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.input[key].as_str().filter(|text| !text.is_empty()))
    }

    fn id(&self, keys: &[&str]) -> Option<String> {
        self.text(keys).filter(|id| id.len() <= ID_BYTES && !id.contains('\0')).map(str::to_owned)
    }

    pub fn session_id(&self) -> Option<String> {
        self.id(&["conversation_id", "session_id", "sessionId"])
    }

    pub fn subagent(&self) -> Option<String> {
        let is_about_one = self.text(&["hook_event_name"]).is_some_and(|name| name.starts_with("Subagent"));
        self.id(&["agent_id", "agentName"]).or_else(|| is_about_one.then(|| "subagent".to_owned()))
    }

    /// The agent's current directory, or the folder around the mount point if it is inside that.
    pub fn folder(&self) -> Option<&Path> {
        let folder = paths::from_host(self.text(&["cwd"]).or(self.input["workspace_roots"][0].as_str())?);
        around_mount_point(folder).or(Some(folder))
    }

    /// The folder around the mount point that a file tool is about to use.
    pub fn folder_of_file(&self) -> Option<PathBuf> {
        let file = ["file_path", "filePath"].iter().find_map(|key| self.input["tool_input"][key].as_str())?;
        around_mount_point(&self.folder()?.join(file)).map(Path::to_owned)
    }

    pub fn enters_worktree(&self) -> bool {
        self.input["tool_name"] == "EnterWorktree"
    }

    pub fn removes_worktree(&self) -> bool {
        self.input["tool_name"] == "ExitWorktree" && self.input["tool_input"]["action"] == "remove"
    }

    /// Gemini CLI has no hook for a subagent's start. The call that starts one can have its prompt changed.
    pub fn starts_subagent_with_prompt(&self) -> Option<&str> {
        let is_start = (self.host, self.hook) == (Host::Gemini, Hook::Before)
            && self.input["tool_name"] == "invoke_agent";
        self.input["tool_input"]["prompt"].as_str().filter(|_| is_start)
    }

    /// A host that gives its calls no ids is taken to run one call of a tool at a time.
    pub(super) fn call_id(&self) -> String {
        self.id(&["tool_use_id", "tool_name", "toolName"]).unwrap_or_default()
    }

    /// Its ancestors are left for whoever can see them.
    pub fn event(&self, source: HookSource) -> Event {
        let occasion = match self.hook {
            Hook::Start if self.input["source"] == "clear" => Occasion::Restart,
            Hook::Start => Occasion::Start,
            Hook::Before => Occasion::CallBegins {
                id: self.call_id(),
                overwrites_shared_text: tool_input::overwrites_shared_text(&self.input),
            },
            Hook::Tool => Occasion::CallEnds(self.call_id()),
            Hook::End if self.input["reason"] != "clear" => Occasion::End,
            Hook::Prompt => Occasion::TurnBegins,
            Hook::Stop | Hook::End => Occasion::TurnEnds,
        };
        let known = self.host.events().iter().find(|(name, _)| self.input["hook_event_name"] == *name);
        let kind = known.map_or(self.hook.into(), |(name, _)| *name);
        let tool = self.id(&["tool_name", "toolName"]).unwrap_or_default();
        Event {
            host: self.host.name().to_owned(),
            name: format!("{kind} {tool}"),
            source,
            id: self.session_id(),
            parent_id: self.id(&["parent_session_id"]),
            subagent: self.subagent(),
            ancestors: Vec::new(),
            occasion,
        }
    }

    /// Whether the host shows news from this hook to its model.
    pub fn can_tell(&self) -> bool {
        match self.hook {
            Hook::Tool => true,
            Hook::Prompt => !matches!(self.host, Host::Cursor | Host::Copilot),
            // Codex runs no hook after a failed write, so this is the next one.
            Hook::Before => self.host == Host::Codex,
            Hook::Start | Hook::Stop | Hook::End => false,
        }
    }

    /// What to print so that the host gives `text` to its model.
    pub fn reply(&self, text: &str) -> String {
        let usual_name =
            || self.host.events().iter().find(|(_, hook)| *hook == self.hook).map(|(name, _)| *name);
        let specific = || json!({ "hookEventName": self.text(&["hook_event_name"]).or_else(usual_name), "additionalContext": text });
        if let Some(prompt) = self.starts_subagent_with_prompt().filter(|_| !text.is_empty()) {
            let mut input = self.input["tool_input"].clone();
            input["prompt"] = json!(format!("{prompt}\n\n{text}"));
            return json!({ "hookSpecificOutput": { "hookEventName": "BeforeTool", "tool_input": input } })
                .to_string();
        }
        match self.host {
            Host::Opencode => text.to_owned(),
            // Cursor may block a call whose hook prints no JSON.
            Host::Cursor if text.is_empty() => "{}".to_owned(),
            // `start` and `tool` always print JSON, as they did in release 0.1.
            _ if text.is_empty() => {
                String::from(if matches!(self.hook, Hook::Start | Hook::Tool) { "{}" } else { "" })
            }
            // Gemini CLI drops the context of a call that has failed already, but lets a hook reword its error.
            Host::Gemini if self.input["tool_response"]["error"].is_object() => {
                let error = self.input["tool_response"]["error"]["message"].as_str().unwrap_or_default();
                json!({ "decision": "deny", "reason": format!("{error}\n{text}") }).to_string()
            }
            Host::Cursor => json!({ "additional_context": text }).to_string(),
            // Copilot reads the first form in a terminal, and the second in VS Code.
            Host::Copilot => {
                json!({ "additionalContext": text, "hookSpecificOutput": specific() }).to_string()
            }
            Host::Claude | Host::Codex | Host::Gemini => {
                json!({ "hookSpecificOutput": specific() }).to_string()
            }
        }
    }
}

/// The flags at the end of a hook's command. A plugin's has both, so that a release which knows only `--user` also
/// leaves other projects alone.
pub(super) fn flags_of(source: HookSource) -> &'static [&'static str] {
    match source {
        HookSource::Project => &[],
        HookSource::User => &["--user"],
        HookSource::Plugin => &["--user", "--plugin"],
    }
}

pub fn source_in(words: &[String]) -> HookSource {
    let is_given =
        |source: &HookSource| flags_of(*source).iter().all(|flag| words.iter().any(|word| word == flag));
    [HookSource::Plugin, HookSource::User].into_iter().find(is_given).unwrap_or(HookSource::Project)
}

fn around_mount_point(path: &Path) -> Option<&Path> {
    path.ancestors().filter(|folder| folder.ends_with(MOUNT_POINT)).last()?.parent()
}

/// Whether a host made this worktree, and so may remove it when its session or subagent ends.
pub fn is_hosts_worktree(top: &Path) -> bool {
    const FOLDERS: [&str; 4] =
        [".claude/worktrees", ".codex/worktrees", ".gemini/worktrees", ".cursor/worktrees"];
    top.ancestors().any(|above| FOLDERS.iter().any(|folder| above.ends_with(folder)))
}
