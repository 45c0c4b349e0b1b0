//! Opening a project's store, for whoever runs this process.

use std::env;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::Project;
use crate::cli::input::secrets_in_environment;
use crate::cli::mount::daemon;
use crate::cli::output::Output;
use crate::commands::Runner;
use crate::commands::code;
use crate::commands::maintenance::UpgradeStore;
use crate::fuse::{self, MountProbe};
use crate::hosts::transcript::HostTranscripts;
use crate::model::caller::Caller;
use crate::model::{Kind, Result};
use crate::platform::{MOUNTS_BY_DEFAULT, ThisMachine, host_name, mounting, user};
use crate::store::{Clock, Location, Store, Surroundings};

impl Project {
    /// Tells of an upgrade that this makes, or fails to make.
    pub fn open(&self, output: &Output) -> Result<Runner> {
        let runner = self.open_with(Store::open)?;
        self.finish_upgrade(&runner, output, None);
        Ok(runner)
    }

    pub fn open_quietly(&self) -> Result<Runner> {
        self.open(&Output::captured(false))
    }

    /// For a caller that is about to replace any old mount at this project's mount point.
    pub fn open_to_mount(&self, output: &Output) -> Result<Runner> {
        let runner = self.open_with(Store::open)?;
        self.finish_upgrade(&runner, output, Some(&self.mount_point));
        Ok(runner)
    }

    /// For a dry run, or a mount that only reads.
    pub fn open_unchanged(&self) -> Result<Runner> {
        self.open_with(Store::open_unchanged)
    }

    pub fn open_to_upgrade(&self) -> Result<Runner> {
        self.open_with(Store::open_to_upgrade)
    }

    /// Also opens a store that git tracks, so that its tasks can be moved out.
    pub fn open_to_export(&self) -> Result<Runner> {
        self.check_store_is_safe()?;
        Ok(self.runner_on(Store::open_unchanged(&self.location, self.surroundings())?))
    }

    fn open_with(&self, open: fn(&Location, Surroundings) -> Result<Store>) -> Result<Runner> {
        self.check_store_is_untracked()?;
        self.check_store_is_safe()?;
        Ok(self.runner_on(open(&self.location, self.surroundings())?))
    }

    fn finish_upgrade(&self, runner: &Runner, output: &Output, own_mount: Option<&Path>) {
        // A sandbox that can only read the store would get this warning at every command, and so would a backup.
        if let Some(error) = runner.store().why_only_a_copy()
            && !matches!(error.kind, Kind::StoreReadOnly | Kind::Forbidden)
        {
            output.warnings(std::slice::from_ref(error));
        }
        let Some(upgrade) = runner.store().upgrade_at_open() else { return };
        if !output.json {
            output.note(format_args!("crumbfs: {upgrade}"));
        }
        output.warnings(runner.run(UpgradeStore {}).err().as_slice());
        self.replace_old_mounts(output, own_mount);
    }

    /// After an upgrade, the store's mounts of an older release refuse every write. This replaces those on
    /// this machine.
    pub fn replace_old_mounts(&self, output: &Output, except: Option<&Path>) {
        for mounted in mounting::mounts() {
            let path = &mounted.path;
            if !mounted.shows(&self.location) || except == Some(path) || !fuse::is_too_old(path) {
                continue;
            }
            if let Err(error) = daemon::start(&self.location, &self.top, path, []) {
                output.warnings(&[
                    error.at(format_args!("the old mount at {} was not replaced", path.display()))
                ]);
            }
        }
    }

    fn surroundings(&self) -> Surroundings {
        let mount = MountProbe::new(&self.mount_point, &self.location);
        let auto_sync = self.auto_sync();
        let snapshots = self.side_files().snapshots;
        Surroundings {
            examine_code: Arc::new(move |clues| code::examine_in_time(clues, snapshots.as_ref())),
            clock: Clock::system(user::time_zone()),
            machine: Arc::new(ThisMachine),
            side_files: self.side_files(),
            transcripts: Arc::new(HostTranscripts { secrets: secrets_in_environment }),
            // A mount on macOS does not count, because a shell there would not hear that it had lost a claim.
            is_mounted: Arc::new(move || MOUNTS_BY_DEFAULT && mount.is_there()),
            after_closing_a_task: Arc::new(move || auto_sync.start(Duration::ZERO)),
        }
    }

    fn runner_on(&self, store: Store) -> Runner {
        let caller = Caller {
            login: login(),
            name: self.agent.clone(),
            host: host_name(),
            top: self.top.clone(),
            ..Caller::default()
        };
        Runner::new(Arc::new(store), caller, self.repository.clone())
    }
}

fn login() -> String {
    let from_environment =
        user::NAME_VARIABLES.iter().find_map(|name| env::var(name).ok().filter(|login| !login.is_empty()));
    from_environment.unwrap_or_else(user::name)
}
