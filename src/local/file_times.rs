//! A file's time of change, as a mark that costs no write of its bytes.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use crate::model::time::Time;

pub fn changed_at(file: &Path) -> Option<Time> {
    let changed = file.metadata().ok()?.modified().ok()?;
    Some(Time(jiff::Timestamp::try_from(changed).ok()?.as_millisecond()))
}

pub fn set_changed(file: &File, time: Time) -> io::Result<()> {
    file.set_modified(UNIX_EPOCH + Duration::from_millis(time.0.unsigned_abs()))
}
