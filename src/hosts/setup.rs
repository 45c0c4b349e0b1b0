//! What `crumbfs setup` puts in each host's files.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::Serialize;
use serde_json::json;
use strum::IntoEnumIterator;

use super::Host;
use super::edits::{self, Edit};
use crate::model::{Error, Result, text};
use crate::platform::{Existing, write_whole};
use crate::view::protocol;

pub const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
const INSTRUCTIONS: &str = "\
## Working memory

Tasks and progress are kept in `.crumbs/`, which survives crashes and compaction. Read `.crumbs/resume` before
you start; if it says that nothing is mounted, run `crumbfs mount`, or `crumbfs resume` where there is no FUSE.
Rewrite your task's `progress` file after every step. The crumbfs skill and `.crumbs/README.md` have the procedure.
";

pub struct Setup<'a> {
    pub host: Host,
    pub top: &'a Path,
    pub mount_point: &'a Path,
    pub remove: bool,
    pub dry_run: bool,
    pub mcp: bool,
    pub memory: bool,
    /// opencode 2 keeps MCP servers one level deeper.
    pub is_opencode_2: bool,
}

#[derive(Serialize)]
pub struct Outcome {
    pub file: &'static str,
    pub action: &'static str,
    pub error: Option<Error>,
}

pub fn is_installed(host: Host, top: &Path) -> bool {
    fs::read_to_string(top.join(host.hook_file())).is_ok_and(|content| content.contains("crumbfs hook"))
}

fn skill() -> String {
    format!(
        "---\nname: crumbfs\n\
         description: Plan, claim, record and finish work in .crumbs/, so that it survives a crash or a \
         compaction. Use it at the start of a session, for any work of more than one step, and when \
         resuming.\n\
         metadata:\n  version: \"{}\"\n---\n\n# crumbfs\n\n\
         Paths are under `.crumbs/`. With no mount, `crumbfs cat`, `write`, `append`, `mkdir` \
         and `rm` take the same paths.\n\n{}",
        env!("CARGO_PKG_VERSION"),
        protocol::procedure()
    )
}

impl Setup<'_> {
    /// A file that cannot be changed is reported, and does not stop the rest.
    pub fn run(&self) -> Vec<Outcome> {
        let outcome = |(file, edits): (&'static str, Vec<Edit>)| match self.edit(file, &edits) {
            Ok(action) => Outcome { file, action, error: None },
            Err(error) => Outcome { file, action: "skipped", error: Some(error) },
        };
        self.plan().into_iter().map(outcome).collect()
    }

    fn plan(&self) -> Vec<(&'static str, Vec<Edit>)> {
        let host = self.host;
        let mut plan = vec![(host.hook_file(), self.hooks())];
        let section = |open, close, body: &str| vec![Edit::Section { open, close, body: body.to_owned() }];
        for (file, edits) in [
            (
                instructions_file(host),
                section("<!-- crumbfs: begin -->", "<!-- crumbfs: end -->", INSTRUCTIONS),
            ),
            (skill_file(host), vec![Edit::Whole(skill())]),
        ] {
            // Hosts share these, so they stay for as long as another needs them.
            let needs = |other: Host| {
                other != host
                    && [instructions_file(other), skill_file(other)].contains(&file)
                    && is_installed(other, self.top)
            };
            plan.extend((!self.remove || !Host::iter().any(needs)).then_some((file, edits)));
        }
        let ignore_file = match host {
            Host::Gemini => Some(".geminiignore"),
            Host::Cursor => Some(".cursorignore"),
            Host::Opencode => Some(".ignore"),
            Host::Claude | Host::Codex => None,
        };
        plan.extend(ignore_file.map(|file| {
            (file, section("# crumbfs: begin", "# crumbfs: end", "!.crumbs/\n.crumbs/.history/\n"))
        }));
        if self.mcp || self.remove {
            match self.server() {
                (file, edits) if file == host.hook_file() => plan[0].1.extend(edits),
                server => plan.push(server),
            }
        }
        if host == Host::Claude && (self.memory || self.remove) {
            let value = json!(self.mount_point.join("memory").to_string_lossy());
            plan.push((LOCAL_SETTINGS, vec![Edit::Key { path: vec!["autoMemoryDirectory"], value }]));
        }
        plan
    }

    /// The commands never change between releases, since a host asks for trust again when they do.
    fn hooks(&self) -> Vec<Edit> {
        if self.host == Host::Opencode {
            return vec![Edit::Whole(include_str!("opencode.js").to_owned())];
        }
        let hook = |(event, ours): (&'static str, &str)| {
            let command = format!("crumbfs hook {ours} {}", self.host.name());
            let entry = match self.host {
                Host::Cursor => json!({ "command": command }),
                _ => json!({ "hooks": [{ "type": "command", "command": command }] }),
            };
            Edit::Hook { path: vec!["hooks", event], entry }
        };
        let version = (self.host == Host::Cursor).then(|| Edit::Default { key: "version", value: json!(1) });
        version.into_iter().chain(self.host.events().into_iter().zip(["start", "tool"]).map(hook)).collect()
    }

    fn server(&self) -> (&'static str, Vec<Edit>) {
        let usual = |value| vec![Edit::Key { path: vec!["mcpServers", "crumbfs"], value }];
        let local =
            |path| Edit::Key { path, value: json!({ "type": "local", "command": ["crumbfs", "mcp"] }) };
        match self.host {
            Host::Claude => (".mcp.json", usual(json!({ "command": "crumbfs", "args": ["mcp"] }))),
            Host::Gemini => (self.host.hook_file(), usual(json!({ "command": "crumbfs", "args": ["mcp"] }))),
            Host::Cursor => (
                ".cursor/mcp.json",
                usual(
                    json!({ "type": "stdio", "command": "crumbfs", "args": ["mcp", "${workspaceFolder}"] }),
                ),
            ),
            Host::Codex => (".codex/config.toml", vec![Edit::TomlServer]),
            Host::Opencode => {
                let versions = [
                    (!self.is_opencode_2, vec!["mcp", "crumbfs"]),
                    (self.is_opencode_2, vec!["mcp", "servers", "crumbfs"]),
                ];
                (
                    "opencode.json",
                    versions
                        .into_iter()
                        .filter(|(wanted, _)| *wanted || self.remove)
                        .map(|(_, path)| local(path))
                        .collect(),
                )
            }
        }
    }

    fn edit(&self, file: &str, edits: &[Edit]) -> Result<&'static str> {
        let failed = |error| Error::io(format_args!("change {file}"), &error);
        // CLAUDE.md is often a link to AGENTS.md, and must stay one.
        let path = self.top.join(file).canonicalize().unwrap_or_else(|_| self.top.join(file));
        let bytes = if path.exists() { fs::read(&path).map_err(failed)? } else { Vec::new() };
        let (before, folder) = (text::utf8(&bytes)?, path.parent().unwrap_or(self.top));
        let after = edits::apply(before, edits, self.remove)?;
        let action = match (before, after.as_str()) {
            (before, after) if before == after => return Ok("unchanged"),
            ("", _) => "created",
            (_, "") => "removed",
            _ => "updated",
        };
        if self.dry_run {
            return Ok(action);
        }
        if after.is_empty() && !self.top.join(file).is_symlink() {
            fs::remove_file(&path).map_err(failed)?;
            folder
                .ancestors()
                .take_while(|empty| *empty != self.top && fs::remove_dir(empty).is_ok())
                .for_each(drop);
            return Ok(action);
        }
        let permissions =
            fs::metadata(&path).map_or(fs::Permissions::from_mode(0o644), |there| there.permissions());
        fs::create_dir_all(folder).map_err(failed)?;
        write_whole(&path, Existing::Replace, |draft| {
            let mut file = draft.as_file();
            file.write_all(after.as_bytes()).and_then(|()| file.set_permissions(permissions)).map_err(failed)
        })?;
        Ok(action)
    }
}

fn instructions_file(host: Host) -> &'static str {
    match host {
        Host::Claude => "CLAUDE.md",
        Host::Gemini => "GEMINI.md",
        Host::Codex | Host::Cursor | Host::Opencode => "AGENTS.md",
    }
}

fn skill_file(host: Host) -> &'static str {
    if host == Host::Claude { ".claude/skills/crumbfs/SKILL.md" } else { ".agents/skills/crumbfs/SKILL.md" }
}
