//! The table of agent hosts.

use strum::{EnumIter, EnumString, IntoStaticStr};

use super::adapter::HostAdapter;
use super::adapters::{claude, codex, copilot, cursor, gemini, opencode};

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

impl Host {
    pub fn adapter(self) -> &'static dyn HostAdapter {
        match self {
            Self::Claude => &claude::ClaudeCode,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::GeminiCli,
            Self::Cursor => &cursor::Cursor,
            Self::Opencode => &opencode::Opencode,
            Self::Copilot => &copilot::Copilot,
        }
    }

    /// The hosts that run this one's hooks as well as their own.
    pub(super) fn borrowers(self) -> &'static [Self] {
        match self {
            Self::Claude => &[Self::Cursor, Self::Copilot],
            _ => &[],
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// From the top of a work tree.
    pub fn hook_file(self) -> &'static str {
        self.adapter().paths().hooks
    }

    /// The user's folder for this host, as `(variable, usual, inside)`. It is `$variable/inside` if that variable is
    /// set, and otherwise `~/usual/inside`.
    pub fn user_folder(self) -> (Option<&'static str>, &'static str, &'static str) {
        let folder = self.adapter().paths().user_folder;
        (folder.variable, folder.usual, folder.inside)
    }

    /// The file for hooks in that folder.
    pub fn user_hook_file(self) -> &'static str {
        let (_project_folder, file) = self.adapter().paths().hooks.split_once('/').unwrap_or_default();
        file
    }
}
