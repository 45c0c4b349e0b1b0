//! How hooks are written in a JSON file.

use serde_json::{Value, json};

use super::edits::FileEdit;
use super::hook_command::{CommandKey, SH_OR_POWERSHELL};
use super::json::JsonEdit;
use crate::hosts::Hook;

/// What follows the hook's name on its command line.
#[derive(Clone, Copy)]
pub struct HookLine {
    pub host: &'static str,
    pub flag: Option<&'static str>,
}

pub struct HookFormat {
    /// The file's `version`, if it needs one.
    pub version: Option<u32>,
    /// Whether an entry says `"type": "command"`.
    pub has_type: bool,
    /// Whether an entry stands in a group, as `{"hooks": [ENTRY]}`.
    pub is_grouped: bool,
    pub keys: &'static [CommandKey],
}

impl HookLine {
    pub fn words(self, hook: &str) -> String {
        let mut words = vec![hook, self.host];
        words.extend(self.flag);
        words.join(" ")
    }
}

impl HookFormat {
    pub const USUAL: Self = Self {
        version: None,
        has_type: true,
        is_grouped: true,
        keys: &[CommandKey { key: "command", wrapper: SH_OR_POWERSHELL }],
    };

    pub fn edit(&self, events: &[(&'static str, Hook)], line: HookLine) -> FileEdit {
        FileEdit::Json(self.edits(events, line))
    }

    pub fn edits(&self, events: &[(&'static str, Hook)], line: HookLine) -> Vec<JsonEdit> {
        let mut edits = Vec::new();
        if let Some(version) = self.version {
            edits.push(JsonEdit::Default { key: "version", value: json!(version) });
        }
        for &(event, hook) in events {
            let entry = self.entry(&line.words(hook.into()));
            edits.push(JsonEdit::Hook { path: vec!["hooks", event], keys: self.keys, entry });
        }
        edits
    }

    fn entry(&self, words: &str) -> Value {
        let mut entry = if self.has_type { json!({ "type": "command" }) } else { json!({}) };
        for CommandKey { key, wrapper } in self.keys {
            entry[key] = json!(wrapper.around(words));
        }
        if self.is_grouped { json!({ "hooks": [entry] }) } else { entry }
    }
}
