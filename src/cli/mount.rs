//! `init`, `mount`, `unmount` and `doctor`.

use std::io::{self, BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, ExitCode, Stdio};

use clap::{Args, Subcommand};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::output::Output;
use super::project::Project;
use super::{Globals, doctor, log_file};
use crate::fuse::{self, Health};
use crate::model::{Error, Kind, Result};
use crate::store::{Actor, Store};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Make the store, without mounting it
    #[command(after_help = "Example:\n  crumbfs init")]
    Init,
    /// Mount the store, making it if need be; heals a mount whose process died
    #[command(after_help = "Example:\n  crumbfs mount && cat .crumbs/resume")]
    Mount(Mount),
    /// End the mount, even with a shell inside
    #[command(alias = "umount", after_help = "Example:\n  crumbfs unmount")]
    Unmount {
        /// The mount point [default: .crumbs at the top of the work tree]
        dir: Option<PathBuf>,
    },
    /// Check FUSE, the mount and the store, and name each fix
    #[command(after_help = "Example:\n  crumbfs doctor")]
    Doctor {
        /// Draw every value and index afresh from the log
        #[arg(long)]
        rebuild: bool,
    },
    /// A mount's helper, which tells watchers of changes
    #[command(hide = true)]
    NudgeWatchers,
}

#[derive(Args, Default)]
pub struct Mount {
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
    /// Be the background process of another `crumbfs mount`
    #[arg(long, hide = true)]
    daemon: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    already_mounted: bool,
    hidden: Vec<String>,
}

impl Command {
    pub fn run(self, globals: &Globals, output: &Output) -> Result<ExitCode> {
        match self {
            Self::Init => {
                let project = Project::find(globals, None)?;
                let (created, store) = (Store::create(&project.location)?, project.location.to_string());
                project.open()?;
                let said = if created {
                    format!("Made the store {store}")
                } else {
                    format!("The store {store} is there already")
                };
                output.either(&json!({ "store": store, "created": created }), said)?;
            }
            Self::Mount(mount) => mount.run(globals, output)?,
            Self::Unmount { dir } => {
                let path = Project::find(globals, dir.as_deref())?.mount_point;
                let unmounted = fuse::unmount(&path)?;
                let said = if unmounted { "Unmounted" } else { "Nothing is mounted at" };
                output
                    .either(&json!({ "unmounted": unmounted }), format_args!("{said} {}", path.display()))?;
            }
            Self::Doctor { rebuild } => return doctor::run(Project::find(globals, None)?, rebuild, output),
            Self::NudgeWatchers => fuse::touch_paths(io::stdin().lock()),
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Mount {
    fn run(&self, globals: &Globals, output: &Output) -> Result<()> {
        if self.daemon {
            return self.be_daemon(globals, output);
        }
        let project = Project::find(globals, self.dir.as_deref())?;
        let tell = |report: &Report| {
            let (path, store) = (project.mount_point.display(), &project.location);
            for name in &report.hidden {
                output.note(format_args!("crumbfs: the mount hides {path}/{name}; unmount to reach it"));
            }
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
            self.serve(&project, |report| drop(tell(&report)))
        } else {
            tell(&self.start(&project)?)
        }
    }

    /// Starts a process that outlives this one, and waits to hear that its mount answers.
    pub fn start(&self, project: &Project) -> Result<Report> {
        let has_options = self.read_only || self.allow_other;
        if !has_options
            && matches!(fuse::health(&project.mount_point), Health::Answers(there) if there.source == project.location.to_string())
        {
            return Ok(Report { already_mounted: true, hidden: Vec::new() });
        }
        let failed = |error| Error::io("start the mount's process", &error);
        let mut daemon = process::Command::new(std::env::current_exe().map_err(failed)?);
        daemon.args(["mount", "--daemon"]).arg(&project.mount_point);
        daemon
            .args(self.allow_other.then_some("--allow-other"))
            .args(self.read_only.then_some("--read-only"));
        // In the environment, a password stays out of the process list.
        daemon.env("CRUMBFS_DB", project.location.address()).current_dir(&project.top);
        let mut child = daemon
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(failed)?;
        let said = child.stdout.take().and_then(|pipe| BufReader::new(pipe).lines().next()?.ok());
        serde_json::from_str::<Result<Report>>(&said.unwrap_or_default()).unwrap_or_else(|_| {
            Err(Kind::Unavailable
                .because("the mount's process ended at once", "run `crumbfs mount --foreground` to see why"))
        })
    }

    fn be_daemon(&self, globals: &Globals, output: &Output) -> Result<()> {
        let _ = rustix::process::setsid();
        // SAFETY: nothing in this process has opened a descriptor yet, so only inherited ones are closed.
        // Left open, a pipe would keep whoever ran `crumbfs mount` waiting for its end.
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
        let report = |result: Result<Report>| {
            let _ = output.raw(format!("{}\n", json!(result)).as_bytes());
            let _ = std::fs::File::options().write(true).open("/dev/null").map(rustix::stdio::dup2_stdout);
        };
        let served = Project::find(globals, self.dir.as_deref())
            .and_then(|project| self.serve(&project, |mounted| report(Ok(mounted))));
        served.inspect_err(|error| report(Err(error.clone())))
    }

    fn serve(&self, project: &Project, report: impl Fn(Report)) -> Result<()> {
        let path = project.mount_point.clone();
        if let Some(file) = project.location.file().filter(|file| file.starts_with(&path)) {
            let cause = format!("the store {} would lie inside its own mount point", file.display());
            return Err(Kind::Invalid.because(cause, "keep the store elsewhere, or mount elsewhere"));
        }
        if project.top.starts_with(&path) {
            return Err(Kind::Invalid
                .because("the mount would hide the whole work tree", "mount in a directory of its own"));
        }
        if !self.read_only {
            Store::create(&project.location)?;
        }
        let store = project.open()?;
        if let Some(Err(error)) = project.repository.as_ref().map(|git| git.exclude(&path)) {
            tracing::warn!("{error}");
        }
        path.parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .map_err(|error| Error::io("make the mount point", &error))?;
        log_file::start(project.log_file());
        // Standing in the work tree, or in a dead mount, would keep it busy.
        let _ = std::env::set_current_dir("/");
        let mut notifier = process::Command::new("/proc/self/exe");
        notifier.arg0("crumbfs").arg("nudge-watchers").env_clear();
        let anchor = project.repository.as_ref().map_or(&project.top, |git| &git.dir).clone();
        let options = fuse::Options {
            path,
            allow_other: self.allow_other,
            read_only: self.read_only,
            anchor,
            notifier,
        };
        // The mount serves every agent in the work tree, whichever of them started it.
        let actor = Actor { name: None, ..project.actor() };
        let on_mounted = |hidden: &[std::ffi::OsString]| {
            report(Report {
                already_mounted: false,
                hidden: hidden.iter().map(|name| name.to_string_lossy().into_owned()).collect(),
            });
        };
        if !fuse::serve(store, actor, options, on_mounted)? {
            report(Report { already_mounted: true, hidden: Vec::new() });
        }
        Ok(())
    }
}
