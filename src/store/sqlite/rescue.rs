//! Saving a store whose files were deleted while this process had them open.

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use super::Sqlite;
use crate::local::listing;
use crate::model::{Error, Kind, Result};
use crate::platform::{Existing, files, write_whole};
use crate::store::Store;
use crate::store::driver::{Connection, TIMEOUT};

impl Store {
    /// Call it once [`check_present`](Self::check_present) has failed. Returns the rescue copy, or `None` if the
    /// store itself could be made whole.
    pub fn rescue(&self) -> Result<Option<PathBuf>> {
        let connection = self.take_open_connection()?;
        let copy = self.write_rescue_copy(&*connection);
        // With its log deleted, a crash during this would damage the store. So the copy comes first.
        if self.database.engine.can_be_made_whole() && connection.empty_log().is_ok() {
            copy.iter().for_each(|copy| drop(fs::remove_file(copy)));
            return Ok(None);
        }
        // Closing the connection would delete the write-ahead log by name, and that name may now be another
        // log's.
        std::mem::forget(connection);
        copy.map(Some)
    }

    /// Only a connection that is already open can still reach the files.
    fn take_open_connection(&self) -> Result<Box<dyn Connection>> {
        let deadline = Instant::now() + TIMEOUT;
        while Instant::now() < deadline {
            if let Some(connection) = self.database.idle.lock().pop() {
                return Ok(connection);
            }
            std::thread::sleep(TIMEOUT / 400);
        }
        Err(Kind::Unavailable.because("no connection to the lost store is left", "put a backup in its place"))
    }

    fn write_rescue_copy(&self, connection: &dyn Connection) -> Result<PathBuf> {
        let folder =
            self.side_files().rescued.as_ref().ok_or_else(|| {
                Kind::Invalid.because("there is no home folder for a rescue copy", "set HOME")
            })?;
        files::create_private_folder(folder)
            .map_err(|error| Error::io(format_args!("create {}", folder.display()), &error))?;
        let time = self.clock().now().format("%Y%m%d-%H%M%S", self.clock().zone());
        let copy = folder.join(format!("{time}-{}.db", std::process::id()));
        write_whole(&copy, Existing::Refuse, |draft| connection.copy_into(draft.path())).map(|()| copy)
    }

    /// The copies of its content that crumbfs has left on this machine, apart from upgrades' backups.
    pub fn other_copies(&self) -> Vec<PathBuf> {
        let mut copies = self.side_files().rescue_copies();
        if let Some((file, folder)) = self.location.file().and_then(|file| Some((file, file.parent()?))) {
            copies.extend(listing::files_in(folder).into_iter().filter(|other| {
                let name = other.file_name().unwrap_or_default().to_string_lossy();
                *other == Sqlite::replaced_log_path(file)
                    || name.starts_with("crumbfs-") && name.ends_with(".jsonl")
            }));
        }
        copies
    }
}
