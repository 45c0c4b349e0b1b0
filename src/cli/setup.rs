//! `setup`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::Value;
use strum::IntoEnumIterator;

use super::output::Output;
use super::project::Project;
use crate::commands::memory::AdoptMemories;
use crate::hosts::Host;
use crate::hosts::setup::{self, Outcome};
use crate::model::{Kind, Result, text};
use crate::store::Store;

#[derive(Args)]
pub struct Setup {
    /// The agent host
    #[arg(ignore_case = true, value_parser = PossibleValuesParser::new(Host::iter().map(Host::name)).try_map(|name| name.parse::<Host>()))]
    host: Host,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    /// Take out what setup put in; the store stays
    #[arg(long)]
    remove: bool,
    /// Point Claude Code's auto-memory at memory/, and bring its files along
    #[arg(long)]
    memory: bool,
    /// Register the MCP server too
    #[arg(long)]
    mcp: bool,
}

impl Setup {
    pub fn run(&self, project: &Project, output: &Output) -> Result<ExitCode> {
        let host = self.host;
        if self.memory && host != Host::Claude {
            return Err(Kind::Invalid.because("only Claude Code has an auto-memory folder", "drop --memory"));
        }
        let (top, mount_point) = (project.top.clone(), project.mount_point.clone());
        if self.memory && !self.remove {
            self.bring_memories(project, output)?;
        }
        let version = || {
            std::process::Command::new("opencode")
                .arg("--version")
                .output()
                .map(|output| output.stdout)
                .unwrap_or_default()
        };
        let is_opencode_2 = host == Host::Opencode
            && self.mcp
            && (read_json(&top.join("opencode.json"))["mcp"]["servers"].is_object()
                || version().iter().find(|byte| byte.is_ascii_digit()) > Some(&b'1'));
        let Self { dry_run, remove, memory, mcp, .. } = *self;
        let outcomes = setup::Setup {
            host,
            top: &top,
            mount_point: &mount_point,
            remove,
            dry_run,
            mcp,
            memory,
            is_opencode_2,
        }
        .run();
        let line = |Outcome { file, action, error }: &Outcome| {
            format!(
                "{action:<10}{file}{}",
                error.as_ref().map_or(String::new(), |error| format!(": {error}"))
            )
        };
        output.either(&outcomes, text::join(outcomes.iter().map(line), "\n"))?;
        if dry_run {
            output.note("This was a dry run; nothing was changed.");
        } else if !remove
            && !env::split_paths(&env::var_os("PATH").unwrap_or_default())
                .any(|dir| dir.join("crumbfs").is_file())
        {
            output.note("crumbfs is not on your PATH, where the hooks look for it.");
        } else if !remove && host == Host::Codex {
            output.note("Trust the project in Codex, and approve the two hooks in /hooks.");
        }
        Ok(ExitCode::from(u8::from(outcomes.iter().any(|outcome| outcome.error.is_some()))))
    }

    /// Copies the files of the folder that Claude Code uses now. They stay there too.
    fn bring_memories(&self, project: &Project, output: &Output) -> Result<()> {
        let home = env::home_dir().unwrap_or_default();
        let settings = env::var_os("CLAUDE_CONFIG_DIR").map_or_else(|| home.join(".claude"), PathBuf::from);
        let chosen = [project.top.join(setup::LOCAL_SETTINGS), settings.join("settings.json")]
            .iter()
            .find_map(|file| {
                Some(home.join(read_json(file)["autoMemoryDirectory"].as_str()?.trim_start_matches("~/")))
            });
        // All work trees share the main one's folder.
        let main = project.repository.as_ref().and_then(|git| git.common.parent()).unwrap_or(&project.top);
        let slug: String =
            main.to_string_lossy().chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        let folder = chosen.unwrap_or_else(|| settings.join("projects").join(slug).join("memory"));
        let mut files = Vec::new();
        for entry in fs::read_dir(&folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|_| !folder.starts_with(&project.mount_point))
        {
            match (entry.file_name().into_string(), fs::read(entry.path())) {
                (Ok(name), Ok(bytes)) => files.push((name, bytes)),
                _ => output.note(format_args!(
                    "{} is not a readable file, so it is not copied",
                    entry.path().display()
                )),
            }
        }
        if !files.is_empty() {
            output.note(format_args!(
                "Bringing {} from {}",
                text::count(files.len(), "file"),
                folder.display()
            ));
        }
        if files.is_empty() || self.dry_run {
            return Ok(());
        }
        Store::create(&project.location)?;
        project.open(output)?.run(AdoptMemories { files })
    }
}

fn read_json(path: &Path) -> Value {
    serde_json::from_str(&text::decode(&fs::read(path).unwrap_or_default())).unwrap_or_default()
}
