//! Setting up one host.

use std::path::PathBuf;

use strum::IntoEnumIterator;

use super::{SetupArguments, memories, path_advice};
use crate::cli::output::Output;
use crate::cli::project::Project;
use crate::cli::project::folders::{self, user_hook_file};
use crate::commands::exchange::DRY_RUN;
use crate::fuse::{self, Health};
use crate::hosts::setup::{self, Choices, FileOutcome};
use crate::hosts::{Host, auto_memory};
use crate::model::{Result, text};
use crate::platform::MOUNTS_BY_DEFAULT;

impl SetupArguments {
    /// Returns whether every file could be changed.
    pub(super) fn run_for_host(&self, host: Host, project: &Project, output: &Output) -> Result<bool> {
        self.check_memory(host.adapter().has_auto_memory())?;
        let outcomes = if self.user {
            vec![self.editor(project).for_user(host, &user_hook_file(host)?)]
        } else {
            self.change_project(host, project, output)?
        };
        output.list(&outcomes)?;
        let notes = if self.dry_run {
            vec![DRY_RUN.to_owned()]
        } else if self.remove {
            entries_left(project, &outcomes)
        } else if self.user {
            advice_for_user(host)
        } else {
            self.advice_for_project(host, project)
        };
        for note in notes {
            output.note(note);
        }
        Ok(outcomes.iter().all(|outcome| outcome.error.is_none()))
    }

    fn change_project(&self, host: Host, project: &Project, output: &Output) -> Result<Vec<FileOutcome>> {
        let choices = self.choices(host, project);
        let mut outcomes = self.change_files(host, choices, project, output)?;
        if !self.remove && !self.dry_run {
            make_store(project, output);
            // Hooks may wait a long time for approval, and the instructions already tell agents to write.
            guard(project, output);
        }
        let is_other_wired = |other: Host| other != host && setup::is_set_up(other, &project.top);
        if !self.remove || !Host::iter().any(is_other_wired) {
            outcomes.extend(self.change_ignore_files(project));
        }
        Ok(outcomes)
    }

    /// What the flags ask for. Only a host's first setup follows this system, since the files are committed.
    pub(super) fn choices(&self, host: Host, project: &Project) -> Choices {
        let is_first = !setup::is_installed(host, &project.top);
        let needs_mcp = is_first && !MOUNTS_BY_DEFAULT && host.adapter().needs_mcp_without_mount();
        Choices {
            mcp: self.mcp || needs_mcp,
            lean: self.lean,
            memory: self.memory && host.adapter().has_auto_memory(),
            permissions: !self.no_permissions,
            for_every_version: false,
        }
    }

    pub(super) fn change_files(
        &self,
        host: Host,
        choices: Choices,
        project: &Project,
        output: &Output,
    ) -> Result<Vec<FileOutcome>> {
        let moves_memory = choices.memory && !self.remove;
        if moves_memory {
            memories::bring(project, self.dry_run, output)?;
        }
        let outcomes = self.editor(project).in_project(host, &project.top, &project.mount_point, choices);
        if moves_memory
            && !self.dry_run
            && let Some(git) = &project.repository
        {
            // This file now has an absolute path, so it must not be committed.
            git.exclude(&project.top.join(auto_memory::LOCAL_SETTINGS))?;
        }
        Ok(outcomes)
    }

    pub(super) fn change_ignore_files(&self, project: &Project) -> Vec<FileOutcome> {
        self.editor(project).in_ignore_files(&project.top, &project.store_patterns())
    }

    fn advice_for_project(&self, host: Host, project: &Project) -> Vec<String> {
        let mut advice = Vec::new();
        if folders::is_home(&project.top) {
            advice.push(format!(
                "This is your home folder, so these hooks will make a store in every project. If you did not mean that, \
                 run `crumbfs setup {0} --remove`, and then `crumbfs setup {0} --user`.",
                host.name()
            ));
        } else {
            advice.extend(host.adapter().permissions_advice(self.choices(host, project)));
            advice.extend(advice_without_mount(host, project));
            if can_mount(project) && !is_mounted(project) {
                advice
                    .push("Its hooks mount the store. To use the files now, run `crumbfs mount`.".to_owned());
            }
        }
        advice.extend(path_advice());
        advice.push(host.adapter().first_start().to_owned());
        advice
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

fn advice_for_user(host: Host) -> Vec<String> {
    let mut advice =
        vec!["These hooks do nothing in a project until you run `crumbfs init` there.".to_owned()];
    advice.extend(path_advice());
    if host.adapter().needs_user_hooks_approved() {
        advice.push(host.adapter().first_start().to_owned());
    }
    advice
}

pub(super) fn advice_without_mount(host: Host, project: &Project) -> Option<String> {
    let is_needed = host.adapter().needs_mcp_without_mount() && !can_mount(project);
    (is_needed && !setup::has_server(host, &project.top, &project.mount_point)).then(|| {
        format!(
            "With no mount, {0} works best through MCP. To add that, run `crumbfs setup {0} --mcp`.",
            host.name()
        )
    })
}

fn can_mount(project: &Project) -> bool {
    MOUNTS_BY_DEFAULT && (is_mounted(project) || fuse::check_available(false).is_ok())
}

fn is_mounted(project: &Project) -> bool {
    matches!(fuse::health(&project.mount_point), Health::Answers(_))
}

/// A server's store is left to `init`, so that wiring a host waits for no server.
fn make_store(project: &Project, output: &Output) {
    if project.location.file().is_some_and(|file| !file.exists()) && !folders::is_home(&project.top) {
        output.warnings(project.init(output).err().as_slice());
    }
}

/// Unlike a hook's guarding, it neither upgrades a store nor waits for a server.
fn guard(project: &Project, output: &Output) {
    let runner = match project.location.file() {
        Some(_) => project.open_unchanged().ok(),
        None => None,
    };
    output.warnings(project.guard(runner.as_ref()).err().as_slice());
}

/// A line for each file that a removal could not clear.
pub(super) fn entries_left(project: &Project, outcomes: &[FileOutcome]) -> Vec<String> {
    let mut lines = Vec::new();
    for FileOutcome { file, .. } in outcomes {
        if setup::has_entry(&project.top.join(file)) {
            lines.push(format!("{file} still names crumbfs, in an entry that is not as setup writes it."));
        }
    }
    lines
}
