//! `setup`: of one host if one is named, and otherwise of the whole project.

mod host;
mod memories;
mod offers;
mod report;
mod whole;

use std::path::Path;
use std::process::ExitCode;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::IntoEnumIterator;

use super::output::Output;
use super::project::Project;
use crate::hosts::Host;
use crate::model::{Kind, Result};
use crate::platform::{MOUNTS_BY_DEFAULT, programs};

#[derive(Args)]
pub struct SetupArguments {
    /// The agent host [default: all that are in use]
    #[arg(ignore_case = true, value_parser = PossibleValuesParser::new(Host::iter().map(Host::name)).try_map(|name| name.parse::<Host>()))]
    host: Option<Host>,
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
    /// Register it with only the everyday tools
    #[arg(long, requires = "mcp")]
    lean: bool,
    /// Allow nothing in advance, so that Claude Code asks before each breadcrumb
    #[arg(long)]
    no_permissions: bool,
    /// Put the hooks in your own settings, so that they also run when a host starts in a subfolder
    #[arg(long, requires = "host", conflicts_with_all = ["memory", "mcp"])]
    user: bool,
}

impl SetupArguments {
    pub fn run(&self, project: &Project, output: &Output) -> Result<ExitCode> {
        let is_whole = match self.host {
            Some(host) => self.run_for_host(host, project, output)?,
            None => self.run_for_project(project, output)?,
        };
        Ok(ExitCode::from(u8::from(!is_whole)))
    }

    fn check_memory(&self, has_auto_memory: bool) -> Result<()> {
        if self.memory && !has_auto_memory {
            return Err(Kind::Invalid.because("only Claude Code has an auto-memory folder", "drop --memory"));
        }
        if self.memory && !self.remove && !MOUNTS_BY_DEFAULT {
            return Err(Kind::Invalid.because(
                "--memory points Claude Code at a folder of the mount, and hooks do not mount on this system",
                "drop --memory; agents save lessons with `crumbfs remember`",
            ));
        }
        Ok(())
    }
}

/// What to tell the user if a host may not find this program.
fn path_advice() -> Option<String> {
    // `npx`, `uvx` and a virtual environment put their folder on PATH only for one command or one shell.
    let is_passing =
        |folder: &Path| folder.ends_with("node_modules/.bin") || folder.with_file_name("pyvenv.cfg").exists();
    let found = programs::on_path("crumbfs");
    let folders = Vec::from_iter(found.iter().filter_map(|file| file.parent()));
    let Some(first) = folders.first() else {
        return Some("crumbfs is not on your PATH, where the hooks look for it.".to_owned());
    };
    if !folders.iter().all(|folder| is_passing(folder)) {
        return None;
    }
    Some(format!(
        "The hooks look for crumbfs on your PATH, and it is only in {}, which a host may not have there. \
         Install your package file for your whole account, as docs/install.md shows.",
        first.display()
    ))
}
