//! Running a command of crumbfs in a process of its own, so that nothing has to wait for it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::git;
use crate::platform::{DAEMON_VARIABLE, programs, within};

pub struct Background {
    pub work_tree: PathBuf,
    /// As `--db` takes it.
    pub store: OsString,
}

impl Background {
    /// Waits for it no longer than `patience`.
    pub fn start(&self, words: &[&str], patience: Duration) {
        if let Ok(mut child) = self.spawn(words) {
            within(patience, move || child.wait().is_ok());
        }
    }

    fn spawn(&self, words: &[&str]) -> std::io::Result<Child> {
        let mut command = programs::this_one()?;
        command.args(words).current_dir(&self.work_tree);
        command.env("CRUMBFS_DB", &self.store).env(DAEMON_VARIABLE, "1").envs(git::NO_PROMPTS);
        programs::without_terminal(&mut command)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
    }
}
