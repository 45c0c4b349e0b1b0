//! Starting the background process of a mount.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{self, Stdio};

use serde::{Deserialize, Serialize};

use crate::fuse::StrayFiles;
use crate::model::{Error, Kind, Result};
use crate::platform::DAEMON_VARIABLE;
use crate::store::Location;

/// What that process prints once its mount answers.
#[derive(Serialize, Deserialize)]
pub struct MountReport {
    pub already_mounted: bool,
    pub found: StrayFiles,
}

impl MountReport {
    pub fn already_mounted() -> Self {
        Self { already_mounted: true, found: StrayFiles::default() }
    }
}

/// Starts a process that outlives this one, and waits for its report.
pub fn start(
    location: &Location,
    top: &Path,
    mount_point: &Path,
    flags: impl IntoIterator<Item = &'static str>,
) -> Result<MountReport> {
    let failed = |error| Error::io("start the mount's process", &error);
    let mut daemon = process::Command::new(std::env::current_exe().map_err(failed)?);
    daemon.args(["mount", "--daemon"]).arg(mount_point).args(flags);
    // In the environment, a password stays out of the process list.
    daemon.env("CRUMBFS_DB", location.address()).env(DAEMON_VARIABLE, "1").current_dir(top);
    let mut child =
        daemon.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(failed)?;
    let line = child.stdout.take().and_then(|pipe| BufReader::new(pipe).lines().next()?.ok());
    serde_json::from_str::<Result<MountReport>>(&line.unwrap_or_default()).unwrap_or_else(|_| {
        Err(Kind::Unavailable
            .because("the mount's process ended at once", "run `crumbfs mount --foreground` to see why"))
    })
}
