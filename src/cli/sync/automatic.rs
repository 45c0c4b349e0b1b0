//! `crumbfs config sync auto`. Each such sync is a process of its own, so that nothing has to wait for the network.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::git;
use crate::local::side_files::SideFiles;
use crate::platform::{programs, within};

pub struct AutoSync {
    pub side_files: SideFiles,
    pub work_tree: PathBuf,
    /// As `--db` takes it.
    pub store: OsString,
}

impl AutoSync {
    /// Starts a sync if the setting is on, and waits for it no longer than this.
    pub fn start(&self, patience: Duration) {
        if self.side_files.syncs_by_itself()
            && let Ok(mut child) = self.spawn()
        {
            within(patience, move || child.wait().is_ok());
        }
    }

    fn spawn(&self) -> std::io::Result<Child> {
        let mut sync = programs::this_one()?;
        sync.arg("sync-unattended").current_dir(&self.work_tree);
        sync.env("CRUMBFS_DB", &self.store).envs(git::NO_PROMPTS);
        programs::without_terminal(&mut sync)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
    }
}
