//! Setting up a whole project with one command, and undoing that.

use std::collections::HashSet;
use std::path::Path;

use strum::IntoEnumIterator;

use super::host::entries_left;
use super::offers::Offers;
use super::report::{HostFiles, ReportedPlace, SetupReport};
use super::{DRY_RUN, SetupArguments, path_advice};
use crate::cli::mount::{self, MountArguments, tell_of_files};
use crate::cli::output::Output;
use crate::cli::project::{Project, folders, has_mount_point};
use crate::commands::exchange::sync::{NoteRemoteTracker, RecallRemoteTracker};
use crate::fuse::{self, Health};
use crate::hosts::Host;
use crate::hosts::setup::{self, FileOutcome, SKIPPED, UNCHANGED};
use crate::model::task::name::MOUNT_POINT;
use crate::model::{Kind, Result, text};
use crate::platform::{MOUNTS_BY_DEFAULT, programs};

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
        match self.remove {
            true => self.undo(project, output, &mut report)?,
            false => self.set_up(project, output, &mut report)?,
        }
        output.view(&report)?;
        if self.dry_run {
            output.note(DRY_RUN);
        }
        let actions = report.files().map(|outcome| outcome.action);
        Ok(actions.chain([report.mount_point.action]).all(|action| action != SKIPPED))
    }

    fn set_up(&self, project: &Project, output: &Output, report: &mut SetupReport) -> Result<()> {
        let hosts =
            Vec::from_iter(Host::iter().filter_map(|host| Some((host, sign_of(host, &project.top)?))));
        self.check_memory(hosts.iter().any(|(host, _)| *host == Host::Claude))?;
        let is_new = self.make_store(project, output, report)?;
        let is_wired = |host: Host| setup::is_installed(host, &project.top);
        // The user may have taken a host out since the first time.
        let is_again = !is_new && Host::iter().any(is_wired);
        self.mount(project, output, report);
        report.ignore_files = self.change_ignore_files(project);
        report.next.extend(path_advice());
        let mut seen = HashSet::new();
        for (host, found) in hosts {
            if is_again && !is_wired(host) {
                report
                    .next
                    .push(format!("{0} is in use too. To wire it, run `crumbfs setup {0}`.", host.name()));
                continue;
            }
            let flags = Self {
                no_permissions: self.no_permissions
                    || is_wired(host) && !setup::has_allow_list(host, &project.top),
                keeps_server: is_again,
                ..*self
            };
            let mut files = flags.change_files(host, project, output)?;
            files.retain(|outcome| seen.insert(outcome.file.clone()));
            if !files.iter().all(FileOutcome::is_unchanged) || is_new {
                report.next.push(host.first_start().to_owned());
                report.next.extend(flags.permissions_advice(host));
            }
            report.hosts.push(HostFiles { host: host.name(), found: Some(found), files });
        }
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

    /// Also offers the tasks that the project has already. Returns whether the store is new.
    fn make_store(&self, project: &Project, output: &Output, report: &mut SetupReport) -> Result<bool> {
        let mut on_remote = project.ask_remote_before_making_store();
        let (is_new, runner) = match self.dry_run {
            true => match project.open_unchanged() {
                Err(error) if error.kind == Kind::NotFound => (true, None),
                runner => (false, Some(runner?)),
            },
            false => (project.create_store()?, Some(project.open(output)?)),
        };
        report.store.action = if is_new { "created" } else { UNCHANGED };
        output.warnings(project.check_none_rescued().err().as_slice());
        match (&runner, &on_remote) {
            (Some(runner), Some(tracker)) => runner.run(NoteRemoteTracker(tracker.clone()))?,
            (Some(runner), None) => on_remote = runner.run(RecallRemoteTracker)?,
            (None, _) => {}
        }
        Offers { project, runner: runner.as_ref(), dry_run: self.dry_run, output }.make(on_remote, report);
        Ok(is_new)
    }

    /// If mounting fails, the mount point gets its guards, and agents use commands.
    fn mount(&self, project: &Project, output: &Output, report: &mut SetupReport) {
        if let Err(error) = project.check_mount_point() {
            report.mount_point.action = SKIPPED;
            return report.next.push(error.to_string());
        }
        let was_mounted = match self.dry_run {
            true if mount::is_up_to_date(project) => Ok(true),
            true => fuse::check_available(false).map(|()| false),
            false => MountArguments::default().start(project).map(|mounted| {
                tell_of_files(&mounted.found, project, output);
                mounted.already_mounted
            }),
        };
        match was_mounted {
            Ok(true) => {}
            Ok(false) => report.mount_point.action = "mounted",
            Err(error) => {
                report.mount_point.action = "guarded";
                if MOUNTS_BY_DEFAULT {
                    report.next.push(format!(
                        "Agents will use commands in place of files, since nothing is mounted: {error}"
                    ));
                }
                if !self.dry_run {
                    output.warnings(project.guard(project.open_quietly().ok().as_ref()).err().as_slice());
                }
            }
        }
    }

    fn undo(&self, project: &Project, output: &Output, report: &mut SetupReport) -> Result<()> {
        let mut seen = HashSet::new();
        for host in Host::iter() {
            let mut files = self.change_files(host, project, output)?;
            report.next.extend(entries_left(project, &files).filter(|_| !self.dry_run));
            // A file that cannot be parsed is reported only if it names crumbfs.
            let is_ours = |outcome: &FileOutcome| {
                outcome.error.is_none() || setup::names_crumbfs(&project.top.join(&outcome.file))
            };
            files.retain(|outcome| {
                !outcome.is_unchanged() && is_ours(outcome) && seen.insert(outcome.file.clone())
            });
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

/// What shows that a host is in use: a file of the project, or else its program or its folder on this machine.
fn sign_of(host: Host, top: &Path) -> Option<String> {
    let in_project = host.signs().iter().find(|sign| top.join(sign).exists()).map(|sign| (*sign).to_owned());
    let on_machine = || {
        let folder = folders::of_host(host).ok().filter(|folder| folder.is_dir());
        programs::on_path(host.name()).into_iter().next().or(folder).map(|path| path.display().to_string())
    };
    in_project.or_else(on_machine)
}
