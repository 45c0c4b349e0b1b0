//! The log of each attempt of `crumbfs run`, as plain text in a folder beside the trail. Its writer masks it.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::file_times::changed_at;
use super::listing::files_in;
use crate::model::time::Time;
use crate::model::trail::KEPT;
use crate::model::{TaskId, text};
use crate::platform::{files, read_end};

/// A larger log loses its first half.
const LOG_BYTES: u64 = 256 << 10;
const MAX_LOGS: usize = 400;

#[derive(Clone)]
pub struct RunLogs(pub PathBuf);

impl RunLogs {
    pub fn path(&self, task: TaskId, worker: &str) -> PathBuf {
        self.0.join(format!("{task}-{worker}.log"))
    }

    pub fn append(&self, log: &Path, lines: &str) -> io::Result<()> {
        files::create_private_folder(&self.0)?;
        let mut file = files::private().append(true).create(true).open(log)?;
        file.write_all(lines.as_bytes())?;
        if file.metadata()?.len() <= LOG_BYTES {
            return Ok(());
        }
        let end = read_end(log, LOG_BYTES / 2)?;
        fs::write(log, [b"[the start of this log is cut]\n", &end[..]].concat())
    }

    /// The end of a task's latest log.
    pub fn last_lines(&self, task: TaskId, bytes: usize) -> Option<String> {
        let start = format!("{task}-");
        let is_its =
            |log: &PathBuf| log.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&start));
        let log = files_in(&self.0).into_iter().filter(is_its).max_by_key(|log| changed_at(log))?;
        let end = read_end(&log, 2 * bytes as u64).ok()?;
        Some(text::tail(&String::from_utf8_lossy(&end), bytes).to_owned())
    }

    /// Deletes those that are older than the trail's entries may be, and all but the latest.
    pub fn expire(&self, now: Time) {
        let mut logs = Vec::from_iter(files_in(&self.0).into_iter().map(|log| (changed_at(&log), log)));
        logs.sort_by(|one, other| other.cmp(one));
        for (place, (changed, log)) in logs.iter().enumerate() {
            if place >= MAX_LOGS || *changed < Some(now.minus(KEPT)) {
                let _ = fs::remove_file(log);
            }
        }
    }

    /// Returns the logs that it could not delete.
    pub fn erase(&self) -> Vec<PathBuf> {
        files_in(&self.0).into_iter().filter(|log| fs::remove_file(log).is_err()).collect()
    }
}
