//! The agent hosts, their files and their events.

use strum::{EnumIter, EnumString, IntoStaticStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Host {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Opencode,
    Copilot,
}

/// The first word after `crumbfs hook`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Hook {
    /// A session or a subagent starts.
    Start,
    Prompt,
    /// Before a tool call.
    Before,
    /// After a tool call, even one that failed.
    Tool,
    /// The end of a turn.
    Stop,
    /// A session or a subagent ends.
    End,
}

impl Host {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The file that wires in the hooks, from the top of the work tree.
    pub(super) fn hook_file(self) -> &'static str {
        match self {
            Self::Claude => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Cursor => ".cursor/hooks.json",
            Self::Opencode => ".opencode/plugins/crumbfs.js",
            Self::Copilot => ".github/hooks/crumbfs.json",
        }
    }

    /// The user's folder for this host, as `(variable, usual, inside)`. It is `$variable/inside` if that variable is
    /// set, and otherwise `~/usual/inside`.
    pub fn user_folder(self) -> (Option<&'static str>, &'static str, &'static str) {
        match self {
            Self::Claude => (Some("CLAUDE_CONFIG_DIR"), ".claude", ""),
            Self::Codex => (Some("CODEX_HOME"), ".codex", ""),
            Self::Gemini => (Some("GEMINI_CLI_HOME"), "", ".gemini"),
            Self::Cursor => (None, ".cursor", ""),
            Self::Opencode => (Some("XDG_CONFIG_HOME"), ".config", "opencode"),
            Self::Copilot => (Some("COPILOT_HOME"), ".copilot", ""),
        }
    }

    /// The file for hooks in that folder.
    pub fn user_hook_file(self) -> &'static str {
        self.hook_file().split_once('/').unwrap_or_default().1
    }

    /// The paths that show that a project uses this host. `AGENTS.md` is not one, since several hosts read it.
    pub fn signs(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &[".claude", "CLAUDE.md"],
            Self::Codex => &[".codex"],
            Self::Gemini => &[".gemini", "GEMINI.md"],
            Self::Cursor => &[".cursor", ".cursorrules"],
            Self::Opencode => &[".opencode", "opencode.json", "opencode.jsonc"],
            Self::Copilot => &[".github/copilot-instructions.md", ".github/hooks/crumbfs.json"],
        }
    }

    /// What the user must do before new hooks run.
    pub fn first_start(self) -> &'static str {
        match self {
            Self::Claude => "Start Claude Code at the top of the project, and trust the folder if it asks.",
            Self::Codex => "Trust the project in Codex, and approve each crumbfs hook in /hooks.",
            Self::Gemini => "Start Gemini CLI at the top of the project, and trust the folder if it asks.",
            Self::Cursor => "Open the project in Cursor, and trust the workspace.",
            Self::Opencode => "Start opencode, or restart it.",
            Self::Copilot => "Start GitHub Copilot, and trust the folder if it asks.",
        }
    }

    /// The host's events, each with the hook that it runs. opencode's plugin has its own list.
    pub(super) fn events(self) -> &'static [(&'static str, Hook)] {
        const CLAUDE: &[(&str, Hook)] = &[
            ("SessionStart", Hook::Start),
            ("SubagentStart", Hook::Start),
            ("UserPromptSubmit", Hook::Prompt),
            ("PreToolUse", Hook::Before),
            ("PostToolUse", Hook::Tool),
            ("Stop", Hook::Stop),
            ("SubagentStop", Hook::End),
            ("SessionEnd", Hook::End),
            ("PostToolUseFailure", Hook::Tool),
        ];
        match self {
            Self::Claude => CLAUDE,
            // Codex has no event for a failed call.
            Self::Codex => &CLAUDE[..CLAUDE.len() - 1],
            Self::Gemini => &[
                ("SessionStart", Hook::Start),
                ("BeforeAgent", Hook::Prompt),
                ("BeforeTool", Hook::Before),
                ("AfterTool", Hook::Tool),
                ("AfterAgent", Hook::Stop),
                ("SessionEnd", Hook::End),
            ],
            Self::Cursor => &[
                ("sessionStart", Hook::Start),
                ("beforeSubmitPrompt", Hook::Prompt),
                ("preToolUse", Hook::Before),
                ("postToolUse", Hook::Tool),
                ("postToolUseFailure", Hook::Tool),
                ("stop", Hook::Stop),
                ("sessionEnd", Hook::End),
            ],
            Self::Copilot => &[
                ("sessionStart", Hook::Start),
                ("subagentStart", Hook::Start),
                ("userPromptSubmitted", Hook::Prompt),
                ("preToolUse", Hook::Before),
                ("postToolUse", Hook::Tool),
                ("postToolUseFailure", Hook::Tool),
                ("agentStop", Hook::Stop),
                ("subagentStop", Hook::End),
                ("sessionEnd", Hook::End),
            ],
            Self::Opencode => &[],
        }
    }
}
