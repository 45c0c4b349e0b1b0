//! Setting up a whole project with one command, and undoing that.

use std::collections::HashSet;
use std::path::Path;

use strum::IntoEnumIterator;

use super::host::{advice_without_mount, entries_left};
use super::offers::Offers;
use super::report::{HostFiles, ReportedPlace, SetupReport};
use super::{SetupArguments, path_advice};
use crate::cli::mount::{self, MountArguments, tell_of_files, tending};
use crate::cli::output::Output;
use crate::cli::project::{Project, folders, has_mount_point};
use crate::commands::exchange::DRY_RUN;
use crate::commands::exchange::sync::RecallRemoteTracker;
use crate::fuse::{self, Health};
use crate::hosts::Host;
use crate::hosts::setup::{self, Choices, FileOutcome, SKIPPED, UNCHANGED};
use crate::model::error::optional;
use crate::model::task::name::MOUNT_POINT;
use crate::model::{Kind, Result, text};
use crate::platform::{MOUNTS_BY_DEFAULT, programs};

struct HostInUse {
    host: Host,
    /// The file, folder or program that shows it.
    sign: String,
}

impl SetupArguments {
    /// Returns whether every file could be changed.
    pub(super) fn run_for_project(&self, project: &Project, output: &Output) -> Result<bool> {
        // In the home folder, `.claude/settings.json` holds the user's own settings. A project's hooks in that file
        // would run everywhere, and make a store in every project.
        if !self.remove && folders::is_home(&project.top) {
            return Err(Kind::Invalid.because(
                "this would set up your whole home folder",
                "run it in a project, after `git init` if that is in no repository of its own",
            ));
        }
        let place = |path: String| ReportedPlace { path, action: UNCHANGED };
        let mut report = SetupReport {
            store: place(project.location.to_string()),
            mount_point: place(project.mount_point.display().to_string()),
            ignore_files: Vec::new(),
            hosts: Vec::new(),
            sources: Vec::new(),
            brought: Vec::new(),
            next: Vec::new(),
        };
        if self.remove {
            self.undo(project, output, &mut report)?;
        } else {
            self.set_up(project, output, &mut report)?;
        }
        output.view(&report)?;
        if self.dry_run {
            output.note(DRY_RUN);
        }
        let actions = report.files().map(|outcome| outcome.action);
        Ok(actions.chain([report.mount_point.action]).all(|action| action != SKIPPED))
    }

    fn set_up(&self, project: &Project, output: &Output, report: &mut SetupReport) -> Result<()> {
        let hosts = hosts_in_use(&project.top);
        self.check_memory(hosts.iter().any(|used| used.host.adapter().has_auto_memory()))?;
        let is_new = self.make_store(project, output, report)?;
        self.mount(project, output, report);
        report.ignore_files = self.change_ignore_files(project);
        report.next.extend(path_advice());
        self.wire(hosts, is_new, project, output, report)?;

        let has_changed = !report.files().all(FileOutcome::is_unchanged);
        if report.hosts.is_empty() {
            let names = text::join(Host::iter().map(Host::name), ", ");
            report
                .next
                .push(format!("No agent host was found. Run `crumbfs setup HOST` for yours: {names}."));
        } else if has_changed && project.repository.is_some() {
            report.next.push("Commit these files, so that other worktrees and clones have them.".to_owned());
        }
        report
            .next
            .push("`crumbfs doctor` checks all this, and `crumbfs setup --remove` undoes it.".to_owned());
        Ok(())
    }

    /// A later run keeps what the user has taken out since the first: a host, its server, or its permissions.
    fn wire(
        &self,
        hosts: Vec<HostInUse>,
        is_new_store: bool,
        project: &Project,
        output: &Output,
        report: &mut SetupReport,
    ) -> Result<()> {
        let is_wired = |host: Host| setup::is_installed(host, &project.top);
        let is_later_run = !is_new_store && Host::iter().any(is_wired);
        let mut reported = HashSet::new();
        for HostInUse { host, sign } in hosts {
            let name = host.name();
            if is_later_run && !is_wired(host) {
                report.next.push(format!("{name} is in use too. To wire it, run `crumbfs setup {name}`."));
                continue;
            }
            let mut choices = self.choices(host, project);
            if is_wired(host) && !host.adapter().has_allow_list(&project.top) {
                choices.permissions = false;
            }
            let mut files = self.change_files(host, choices, project, output)?;
            files.retain(|outcome| reported.insert(outcome.file.clone()));
            if is_new_store || !files.iter().all(FileOutcome::is_unchanged) {
                report.next.push(host.adapter().first_start().to_owned());
                report.next.extend(host.adapter().permissions_advice(choices));
                report.next.extend(advice_without_mount(host, project));
            }
            report.hosts.push(HostFiles { host: name, found: Some(sign), files });
        }
        Ok(())
    }

    /// Also offers the tasks that the project has already. Returns whether the store is new.
    fn make_store(&self, project: &Project, output: &Output, report: &mut SetupReport) -> Result<bool> {
        let (runner, is_new) = if self.dry_run {
            // A dry run must not upgrade the store.
            let runner = optional(project.open_unchanged())?;
            let is_new = runner.is_none();
            (runner, is_new)
        } else {
            let made = project.init(output)?;
            (Some(made.runner), made.is_new)
        };
        report.store.action = if is_new { "created" } else { UNCHANGED };
        output.warnings(project.check_none_rescued().err().as_slice());
        let on_remote = match &runner {
            Some(runner) => runner.run(RecallRemoteTracker)?,
            None => project.ask_remote_before_making_store(),
        };
        Offers { project, runner: runner.as_ref(), dry_run: self.dry_run, output }.make(on_remote, report);
        Ok(is_new)
    }

    /// If mounting fails, the mount point gets its guards, and agents use commands.
    fn mount(&self, project: &Project, output: &Output, report: &mut SetupReport) {
        if let Err(error) = project.check_mount_point() {
            report.mount_point.action = SKIPPED;
            return report.next.push(error.to_string());
        }
        match self.try_to_mount(project, output) {
            Ok(action) => report.mount_point.action = action,
            Err(error) => {
                report.mount_point.action = "guarded";
                if MOUNTS_BY_DEFAULT {
                    report.next.push(format!(
                        "Agents will use commands in place of files, since nothing is mounted: {error}"
                    ));
                }
            }
        }
        // Under a mount, this only sees to it that git excludes the mount point.
        if !self.dry_run {
            output.warnings(tending::guard(project).err().as_slice());
        }
    }

    /// Returns the action to report.
    fn try_to_mount(&self, project: &Project, output: &Output) -> Result<&'static str> {
        if self.dry_run {
            if mount::is_up_to_date(project) {
                return Ok(UNCHANGED);
            }
            fuse::check_available(false)?;
            return Ok("mounted");
        }
        let mounted = MountArguments::default().start(project)?;
        tell_of_files(&mounted.found, project, output);
        Ok(if mounted.already_mounted { UNCHANGED } else { "mounted" })
    }

    fn undo(&self, project: &Project, output: &Output, report: &mut SetupReport) -> Result<()> {
        let mut reported = HashSet::new();
        for host in Host::iter() {
            let mut files = self.change_files(host, Choices::EVERYTHING, project, output)?;
            if !self.dry_run {
                report.next.extend(entries_left(project, &files));
            }
            // A file that cannot be parsed is reported only if it names crumbfs.
            let is_ours = |outcome: &FileOutcome| {
                outcome.error.is_none() || setup::names_crumbfs(&project.top.join(&outcome.file))
            };
            files.retain(|outcome| !outcome.is_unchanged() && is_ours(outcome));
            files.retain(|outcome| reported.insert(outcome.file.clone()));
            if !files.is_empty() {
                report.hosts.push(HostFiles { host: host.name(), found: None, files });
            }
        }
        report.ignore_files = self.change_ignore_files(project);
        report.ignore_files.retain(|outcome| !outcome.is_unchanged());
        if let Err(error) = self.remove_mount_point(project, report) {
            report.mount_point.action = SKIPPED;
            report.next.push(error.to_string());
        }
        report.next.push(
            "Restart any agent that is running here. It may still have the hooks, which would mount again."
                .to_owned(),
        );
        if project.location.file().is_none_or(Path::exists) {
            report.store.action = "kept";
            report.next.push(
                "The store keeps your tasks, and `crumbfs setup` brings them back. Until you delete it, a crumbfs plugin \
                 and the hooks in your own settings still act here."
                    .to_owned(),
            );
        }
        Ok(())
    }

    fn remove_mount_point(&self, project: &Project, report: &mut SetupReport) -> Result<()> {
        let path = &project.mount_point;
        if matches!(fuse::health(path), Health::Absent) && !path.exists() {
            return Ok(());
        }
        project.check_mount_point()?;
        report.mount_point.action = "removed";
        if self.dry_run {
            return Ok(());
        }
        fuse::remove_mount_point(path)?;
        if path.exists() {
            report.mount_point.action = "kept";
            report.next.push(format!("{} holds files that were written while nothing was mounted. Look through them, and delete it.", path.display()));
        }
        let Some(git) = &project.repository else { return Ok(()) };
        let left = Vec::from_iter(git.work_trees().into_iter().filter(|top| has_mount_point(top)));
        for top in left.iter().filter(|top| **top != project.top) {
            report.next.push(format!("The work tree {} is still set up. Run this there too.", top.display()));
        }
        // All work trees share the file that excludes it.
        if left.is_empty() { git.stop_excluding(&project.top.join(MOUNT_POINT)) } else { Ok(()) }
    }
}

fn hosts_in_use(top: &Path) -> Vec<HostInUse> {
    let mut hosts = Vec::new();
    for host in Host::iter() {
        if let Some(sign) = sign_of(host, top) {
            hosts.push(HostInUse { host, sign });
        }
    }
    hosts
}

/// A file of the project, or else the host's program or its folder on this machine.
fn sign_of(host: Host, top: &Path) -> Option<String> {
    if let Some(file) = host.adapter().paths().signs.iter().find(|sign| top.join(sign).exists()) {
        return Some((*file).to_owned());
    }
    if let Some(program) = programs::on_path(host.name()).first() {
        return Some(program.display().to_string());
    }
    let folder = folders::of_host(host).ok()?;
    if folder.is_dir() { Some(folder.display().to_string()) } else { None }
}
