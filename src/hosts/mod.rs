//! Wiring crumbfs into agent hosts: their files, and what their hooks do.

mod edits;
pub mod hook;
pub mod setup;

use strum::{EnumIter, EnumString, IntoStaticStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Host {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Opencode,
}

impl Host {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The file that wires in the hooks, from the top of the work tree.
    pub fn hook_file(self) -> &'static str {
        match self {
            Self::Claude => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Cursor => ".cursor/hooks.json",
            Self::Opencode => ".opencode/plugins/crumbfs.js",
        }
    }

    /// The host's names for the start of a session, and for the end of a tool call.
    fn events(self) -> [&'static str; 2] {
        match self {
            Self::Gemini => ["SessionStart", "AfterTool"],
            Self::Cursor => ["sessionStart", "postToolUse"],
            Self::Claude | Self::Codex | Self::Opencode => ["SessionStart", "PostToolUse"],
        }
    }
}
