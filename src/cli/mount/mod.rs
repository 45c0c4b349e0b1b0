//! `mount` and `unmount`.

pub mod daemon;
pub mod log_file;
pub mod relay;
pub mod tending;

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use self::daemon::MountReport;
use super::globals::Globals;
use super::output::Output;
use super::project::Project;
use crate::commands::Relay;
use crate::fuse::{self, Health, StrayFiles};
use crate::model::{Error, Kind, Result, text};
use crate::platform::{Client, mounting, programs};

const NFS_WARNING: &str = "crumbfs: warning: this mount has never been run on macOS. It goes through the system's NFS client, \
    which is reported to panic the kernel when generated files keep changing, as roster and resume do \
    (https://github.com/macos-fuse-t/fuse-t/issues/109). Save your other work. docs/platforms.md lists the promises \
    that are weaker here.";

#[derive(Args, Default)]
pub struct MountArguments {
    /// The mount point [default: .crumbs at the top of the work tree]
    dir: Option<PathBuf>,
    /// Stay in the foreground until the mount ends
    #[arg(long, short)]
    foreground: bool,
    /// Let every user of this machine read and write it
    #[arg(long)]
    allow_other: bool,
    /// Mount for browsing only
    #[arg(long)]
    read_only: bool,
    /// On macOS, mount although that has never been run, and may crash the machine
    #[arg(long)]
    experimental: bool,
    /// Be the background process of another `crumbfs mount`
    #[arg(long, hide = true)]
    daemon: bool,
}

pub fn unmount(project: &Project, output: &Output) -> Result<()> {
    let unmounted = fuse::end(&project.mount_point)?;
    let message = if unmounted { "Unmounted" } else { "Nothing is mounted at" };
    output.either(
        &json!({ "unmounted": unmounted }),
        format_args!("{message} {}", project.mount_point.display()),
    )
}

/// Whether the project's store is mounted, by a release that can go on serving it.
pub fn is_up_to_date(project: &Project) -> bool {
    serves(project, &fuse::health(&project.mount_point))
}

/// The same, given the mount's health.
fn serves(project: &Project, health: &Health) -> bool {
    let is_mounted = matches!(health, Health::Answers(there) if there.shows(&project.location));
    is_mounted && !fuse::is_too_old(&project.mount_point)
}

/// Tells of the files that were in the mount point before the mount.
pub fn tell_of_files(found: &StrayFiles, project: &Project, output: &Output) {
    let path = project.mount_point.display();
    if found.kept > 0 {
        output.note(format_args!(
            "crumbfs: kept {} written to {path} while nothing was mounted; see `crumbfs errors`",
            text::count(found.kept, "file")
        ));
    }
    for name in &found.hidden {
        output.note(format_args!("crumbfs: the mount hides {path}/{name}; unmount to reach it"));
    }
}

impl MountArguments {
    pub fn run(&self, globals: &Globals, output: &Output, relay: Relay) -> Result<()> {
        if self.daemon {
            return self.be_daemon(globals, output, relay);
        }
        let project = self.project(globals)?;
        if mounting::CLIENT == Some(Client::Nfs) && self.experimental {
            if self.allow_other {
                return Err(Kind::Invalid.because("on macOS a mount is for one user", "drop --allow-other"));
            }
            output.note(NFS_WARNING);
        }
        let on_remote = if self.read_only { None } else { project.ask_remote_before_making_store() };
        let tell = |report: &MountReport| {
            project.tell_of_remote(on_remote.clone(), output);
            output.warnings(project.check_none_rescued().err().as_slice());
            tell_of_files(&report.found, &project, output);
            let (path, store) = (project.mount_point.display(), &project.location);
            let json = json!({ "mount_point": path.to_string(), "store": store.to_string(), "already_mounted": report.already_mounted });
            output.either(
                &json,
                format_args!(
                    "{} {store} at {path}",
                    if report.already_mounted { "Already mounted" } else { "Mounted" }
                ),
            )
        };
        if self.foreground {
            self.serve(&project, output, relay, |report| drop(tell(&report)))
        } else {
            // The background process cannot print, so an upgrade is made and reported here. If opening fails,
            // the background process reports the same error.
            if !self.read_only && project.location.file().is_some() {
                let _ = project.open_to_mount(output);
            }
            tell(&self.start(&project)?)
        }
    }

    fn project(&self, globals: &Globals) -> Result<Project> {
        // The mount serves every agent in the work tree, whichever of them started it.
        Ok(Project { agent: None, ..Project::at(globals, self.dir.as_deref())? })
    }

    /// Mounts in the background, unless the store is mounted there already.
    pub fn start(&self, project: &Project) -> Result<MountReport> {
        let has_options = self.read_only || self.allow_other;
        if !has_options && is_up_to_date(project) {
            return Ok(MountReport::already_mounted());
        }
        self.start_daemon(project)
    }

    fn start_daemon(&self, project: &Project) -> Result<MountReport> {
        project.check_mount_point()?;
        fuse::check_chosen(self.experimental)?;
        let flags = [
            self.allow_other.then_some("--allow-other"),
            self.read_only.then_some("--read-only"),
            self.experimental.then_some("--experimental"),
        ];
        daemon::start(&project.location, &project.top, &project.mount_point, flags.into_iter().flatten())
    }

    fn be_daemon(&self, globals: &Globals, output: &Output, relay: Relay) -> Result<()> {
        programs::become_daemon();
        let report = |result: Result<MountReport>| {
            // Whoever started it may have stopped waiting, which is no reason to end the mount.
            let _ = writeln!(io::stdout(), "{}", json!(result));
            programs::close_output();
        };
        let served = self
            .project(globals)
            .and_then(|project| self.serve(&project, output, relay, |mounted| report(Ok(mounted))));
        served.inspect_err(|error| report(Err(error.clone())))
    }

    fn serve(
        &self,
        project: &Project,
        output: &Output,
        relay: Relay,
        report: impl Fn(MountReport),
    ) -> Result<()> {
        project.check_mount_point()?;
        fuse::check_chosen(self.experimental)?;
        let path = project.mount_point.clone();
        if let Some(file) = project.location.file().filter(|file| file.starts_with(&path)) {
            let cause = format!("the store {} would be inside its own mount point", file.display());
            return Err(Kind::Invalid.because(cause, "keep the store elsewhere, or mount elsewhere"));
        }
        if project.top.starts_with(&path) {
            return Err(Kind::Invalid
                .because("the mount would hide the whole work tree", "mount in a directory of its own"));
        }
        let runner = match self.read_only {
            true => project.open_unchanged()?,
            false => project.create_store().and_then(|_| project.open_to_mount(output))?,
        };
        if let Err(error) = project.exclude_mount_point() {
            tracing::warn!("{error}");
        }
        path.parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .map_err(|error| Error::io("make the mount point", &error))?;
        log_file::start(project.log_file());
        // A current directory in the work tree, or in a dead mount, would keep it busy.
        let _ = std::env::set_current_dir("/");
        let mut notifier = programs::this_one().map_err(|error| Error::io("find this program", &error))?;
        notifier.arg("nudge-watchers").env_clear();
        let anchor = project.repository.as_ref().map_or(&project.top, |git| &git.dir).clone();
        let options = fuse::MountOptions {
            path,
            allow_other: self.allow_other,
            read_only: self.read_only,
            is_experimental: self.experimental,
            anchor,
            lock_file: project.lock_file(),
            notifier,
            relay,
        };
        if !fuse::serve(runner, options, |found| report(MountReport { already_mounted: false, found }))? {
            report(MountReport::already_mounted());
        }
        Ok(())
    }
}
