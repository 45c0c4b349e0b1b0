//! Setting up one host.

use std::path::{Path, PathBuf};

use strum::IntoEnumIterator;

use super::{DRY_RUN, SetupArguments, memories, path_advice};
use crate::cli::output::Output;
use crate::cli::project::Project;
use crate::cli::project::folders::{self, user_hook_file};
use crate::fuse::{self, Health};
use crate::hosts::setup::{self, Choices, FileOutcome};
use crate::hosts::{Host, auto_memory};
use crate::model::{Result, text};
use crate::platform::{MOUNTS_BY_DEFAULT, programs};
use crate::view::reach::Reach;

impl SetupArguments {
    /// Returns whether every file could be changed.
    pub(super) fn run_for_host(&self, host: Host, project: &Project, output: &Output) -> Result<bool> {
        self.check_memory(host == Host::Claude)?;
        let outcomes = match self.user {
            true => vec![self.editor(project).for_user(host, &user_hook_file(host)?)],
            false => {
                let mut outcomes = self.change_files(host, project, output)?;
                let is_other_wired = |other: Host| other != host && setup::is_set_up(other, &project.top);
                if !self.remove || !Host::iter().any(is_other_wired) {
                    outcomes.extend(self.change_ignore_files(project));
                }
                outcomes
            }
        };
        output.list(&outcomes)?;
        if self.dry_run {
            output.note(DRY_RUN);
        } else if self.remove {
            entries_left(project, &outcomes).for_each(|line| output.note(line));
        } else {
            let first = match self.user {
                true => {
                    Some("These hooks do nothing in a project until you run `crumbfs init` there.".to_owned())
                }
                false if folders::is_home(&project.top) => Some(format!(
                    "This is your home folder, so these hooks will make a store in every project. If you did not mean that, run \
                     `crumbfs setup {0} --remove`, and then `crumbfs setup {0} --user`.",
                    host.name()
                )),
                false => self.permissions_advice(host),
            };
            let lines = [
                first,
                path_advice(),
                Some(host.first_start().to_owned()).filter(|_| !self.user || host == Host::Codex),
            ];
            lines.iter().flatten().for_each(|line| output.note(line));
        }
        Ok(outcomes.iter().all(|outcome| outcome.error.is_none()))
    }

    pub(super) fn change_files(
        &self,
        host: Host,
        project: &Project,
        output: &Output,
    ) -> Result<Vec<FileOutcome>> {
        let (lean, memory, mcp) = (self.lean, self.memory && host == Host::Claude, self.registers_mcp(host));
        if memory && !self.remove {
            memories::bring(project, self.dry_run, output)?;
        }
        let is_opencode_2 = Some(host == Host::Opencode && mcp && is_opencode_2(&project.top));
        let is_mounted = matches!(fuse::health(&project.mount_point), Health::Answers(_));
        let can_mount = MOUNTS_BY_DEFAULT && (is_mounted || fuse::check_available(false).is_ok());
        let access = if can_mount { Reach::Files } else { Reach::Commands };
        let choices = Choices { mcp, lean, memory, permissions: !self.no_permissions, is_opencode_2, access };
        let outcomes = self.editor(project).in_project(host, &project.top, &project.mount_point, choices);
        if !self.remove && !self.dry_run {
            // Hooks may wait a long time for approval, and the instructions already tell agents to write.
            let runner = project.location.file().and_then(|_| project.open_unchanged().ok());
            output.warnings(project.guard(runner.as_ref()).err().as_slice());
            // `--memory` writes an absolute path to this file, so it must not be committed.
            let git = project.repository.as_ref().filter(|_| memory);
            git.map_or(Ok(()), |git| git.exclude(&project.top.join(auto_memory::LOCAL_SETTINGS)))?;
        }
        Ok(outcomes)
    }

    pub(super) fn change_ignore_files(&self, project: &Project) -> Vec<FileOutcome> {
        self.editor(project).in_ignore_files(&project.top, &project.store_patterns())
    }

    pub(super) fn permissions_advice(&self, host: Host) -> Option<String> {
        (host == Host::Claude && !self.no_permissions).then(|| {
            format!(
                "Claude Code will not ask before these: {}.\nTo be asked, run setup again with --no-permissions.",
                setup::allowed(self.registers_mcp(host)).join(", ")
            )
        })
    }

    /// With no mount, only MCP lets these hosts record each step unhindered. Claude Code would ask before each command,
    /// and Codex's sandbox keeps the CLI from the store.
    fn registers_mcp(&self, host: Host) -> bool {
        self.mcp || !self.keeps_server && !MOUNTS_BY_DEFAULT && matches!(host, Host::Claude | Host::Codex)
    }

    fn editor(&self, project: &Project) -> setup::Setup {
        setup::Setup {
            remove: self.remove,
            dry_run: self.dry_run,
            keeps_shared: self.host.is_some(),
            originals: self.originals(project),
        }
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
}

/// A line for each file that a removal could not clear.
pub(super) fn entries_left(project: &Project, outcomes: &[FileOutcome]) -> impl Iterator<Item = String> {
    let left = outcomes.iter().filter(|outcome| setup::has_entry(&project.top.join(&outcome.file)));
    left.map(|FileOutcome { file, .. }| {
        format!("{file} still names crumbfs, in an entry that is not as setup writes it.")
    })
}

fn is_opencode_2(top: &Path) -> bool {
    let version = || programs::named("opencode").arg("--version").output().map(|output| output.stdout);
    setup::has_opencode_2_layout(top)
        || version().unwrap_or_default().into_iter().find(u8::is_ascii_digit) > Some(b'1')
}
