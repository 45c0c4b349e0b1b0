//! `setup`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::IntoEnumIterator;

use super::folders::{self, folder_in, home};
use super::output::Output;
use super::project::Project;
use crate::commands::memory::AdoptMemories;
use crate::fuse::{self, Health};
use crate::hosts::Host;
use crate::hosts::auto_memory::{self, UserFolders};
use crate::hosts::setup::{self, Choices, Outcome};
use crate::model::{Kind, Result, text};
use crate::platform::{MOUNTS_BY_DEFAULT, programs};
use crate::view::access::Access;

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
    /// Register it with only the everyday tools
    #[arg(long, requires = "mcp")]
    lean: bool,
    /// Allow nothing in advance, so that Claude Code asks before each breadcrumb
    #[arg(long)]
    no_permissions: bool,
    /// Put the hooks in your own settings, so that they also run when a host starts in a subfolder
    #[arg(long, conflicts_with_all = ["memory", "mcp"])]
    user: bool,
}

pub fn user_hook_file(host: Host) -> Result<PathBuf> {
    let (variable, usual, file) = host.user_hook_file();
    Ok(variable.and_then(folder_in).map_or_else(|| home().map(|home| home.join(usual)), Ok)?.join(file))
}

pub fn claude_folders() -> UserFolders {
    let home = home().unwrap_or_default();
    let settings = env::var_os("CLAUDE_CONFIG_DIR").map_or_else(|| home.join(".claude"), PathBuf::from);
    UserFolders { home, settings }
}

impl Setup {
    pub fn run(&self, project: &Project, output: &Output) -> Result<ExitCode> {
        if self.memory && self.host != Host::Claude {
            return Err(Kind::Invalid.because("only Claude Code has an auto-memory folder", "drop --memory"));
        }
        if self.memory && !self.remove && !MOUNTS_BY_DEFAULT {
            return Err(Kind::Invalid.because(
                "--memory points Claude Code at a folder of the mount, and hooks do not mount on this system",
                "drop --memory; agents save lessons with `crumbfs remember`",
            ));
        }
        let Self { host, dry_run, remove, .. } = *self;
        let setup = setup::Setup { host, remove, dry_run, originals: self.originals(project) };
        let outcomes = match self.user {
            true => vec![setup.for_user(&user_hook_file(host)?)],
            false => self.in_project(&setup, project, output)?,
        };
        let line = |Outcome { file, action, error }: &Outcome| {
            format!(
                "{action:<10}{file}{}",
                error.as_ref().map_or(String::new(), |error| format!(": {error}"))
            )
        };
        output.either(&outcomes, text::join(outcomes.iter().map(line), "\n"))?;
        self.advise(output);
        let is_left =
            |outcome: &&Outcome| remove && !dry_run && setup::has_entry(&project.top.join(&outcome.file));
        for Outcome { file, .. } in outcomes.iter().filter(is_left) {
            output.note(format_args!(
                "{file} still names crumbfs, in an entry that is not as setup writes it."
            ));
        }
        Ok(ExitCode::from(u8::from(outcomes.iter().any(|outcome| outcome.error.is_some()))))
    }

    /// With no mount, only MCP lets these hosts record each step unhindered. Claude Code would ask before each command,
    /// and Codex's sandbox keeps the CLI from the store.
    fn registers_mcp(&self) -> bool {
        self.mcp || !MOUNTS_BY_DEFAULT && matches!(self.host, Host::Claude | Host::Codex)
    }

    fn originals(&self, project: &Project) -> PathBuf {
        if let Some(git) = project.repository.as_ref().filter(|_| !self.user) {
            return git.dir.join("crumbfs-setup");
        }
        let place =
            if self.user { "user".to_owned() } else { text::slug(&project.top.to_string_lossy(), 200) };
        folders::state()
            .unwrap_or_else(|| project.top.join(".crumbs.state"))
            .join("crumbfs/setup")
            .join(place)
    }

    fn in_project(&self, setup: &setup::Setup, project: &Project, output: &Output) -> Result<Vec<Outcome>> {
        let (&Self { host, lean, memory, .. }, mcp) = (self, self.registers_mcp());
        if memory && !self.remove {
            self.bring_memories(project, output)?;
        }
        let is_opencode_2 = Some(host == Host::Opencode && mcp && is_opencode_2(&project.top));
        let is_mounted = matches!(fuse::health(&project.mount_point), Health::Answers(_));
        let can_mount = MOUNTS_BY_DEFAULT && (is_mounted || fuse::check_available(false).is_ok());
        let access = if can_mount { Access::Files } else { Access::Commands };
        let choices = Choices { mcp, lean, memory, permissions: !self.no_permissions, is_opencode_2, access };
        let outcomes = setup.in_project(&project.top, &project.mount_point, choices);
        if !self.remove && !self.dry_run {
            // Hooks may wait a long time for approval, and the instructions already tell agents to write.
            let runner = project.location.file().and_then(|_| project.open_as_it_is().ok());
            output.warnings(project.guard(runner.as_ref()).err().as_slice());
            // The file holds a path of this machine.
            let git = project.repository.as_ref().filter(|_| memory);
            git.map_or(Ok(()), |git| git.exclude(&project.top.join(auto_memory::LOCAL_SETTINGS)))?;
        }
        Ok(outcomes)
    }

    fn advise(&self, output: &Output) {
        if self.dry_run {
            return output.note("This was a dry run; nothing was changed.");
        }
        if self.remove {
            return;
        }
        if self.user {
            output.note("These hooks do nothing in a project until you run `crumbfs init` there.");
        } else if self.host == Host::Claude && !self.no_permissions {
            output.note(format_args!(
                "Claude Code will not ask before these: {}.\nTo be asked, run setup again with --no-permissions.",
                setup::allowed(self.registers_mcp()).join(", ")
            ));
        }
        if !programs::is_on_path("crumbfs") {
            output.note("crumbfs is not on your PATH, where the hooks look for it.");
        }
        if self.host == Host::Codex {
            output.note("Trust the project in Codex, and approve each crumbfs hook in /hooks.");
        }
    }

    /// Copies the files of the folder that Claude Code uses now. They stay there too.
    fn bring_memories(&self, project: &Project, output: &Output) -> Result<()> {
        let user = claude_folders();
        // All work trees share the main one's folder.
        let main = project.repository.as_ref().and_then(|git| git.main_tree()).unwrap_or(&project.top);
        let folder = auto_memory::chosen_folder(&project.top, &user)
            .unwrap_or_else(|| auto_memory::default_folder(main, &user));
        if folder.starts_with(&project.mount_point) {
            return Ok(());
        }
        let mut files = Vec::new();
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            match (entry.file_name().into_string(), fs::read(entry.path())) {
                (Ok(name), Ok(bytes)) => files.push((name, bytes)),
                _ => output.note(format_args!(
                    "{} is not a readable file, so it is not copied",
                    entry.path().display()
                )),
            }
        }
        if files.is_empty() {
            output.note(format_args!("Found no memories to bring in {}", folder.display()));
            return Ok(());
        }
        output.note(format_args!("Bringing {} from {}", text::count(files.len(), "file"), folder.display()));
        if self.dry_run {
            return Ok(());
        }
        project.create_store()?;
        project.open(output)?.run(AdoptMemories { files })
    }
}

fn is_opencode_2(top: &Path) -> bool {
    let version = || programs::named("opencode").arg("--version").output().map(|output| output.stdout);
    setup::has_opencode_2_layout(top)
        || version().unwrap_or_default().into_iter().find(u8::is_ascii_digit) > Some(b'1')
}
