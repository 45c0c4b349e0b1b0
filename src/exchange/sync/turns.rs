//! One sync at a time in a repository. Two would fight over git's local refs.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::git::Repository;
use crate::model::{Error, Kind, Result};

const PATIENCE: Duration = Duration::from_secs(120);

/// It ends when it is dropped, or when its process does.
pub struct Turn(#[allow(dead_code, reason = "the file is only held open")] File);

impl Turn {
    pub fn wait(top: &Path) -> Result<Self> {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            if let Some(turn) = Self::take(top, "sync.lock")? {
                return Ok(turn);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Err(Kind::Busy
            .because("another sync of this repository has not ended", "let it end, then run this again"))
    }

    /// `None` if another process is already waiting in this way. That one will send what this one would have.
    pub fn wait_unless_queued(top: &Path) -> Result<Option<Self>> {
        Self::take(top, "sync-queue.lock")?.map(|_place| Self::wait(top)).transpose()
    }

    fn take(top: &Path, name: &str) -> Result<Option<Self>> {
        let repository = Repository::at(top).ok_or_else(|| {
            Kind::Invalid.because(
                "this is not a git work tree",
                "run this in one, or move the store with export and import",
            )
        })?;
        let folder = repository.common.join("crumbfs");
        let failed = |error| Error::io(format_args!("lock {}", folder.join(name).display()), &error);
        let file =
            fs::create_dir_all(&folder).and_then(|()| File::create(folder.join(name))).map_err(failed)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }
}
