//! The trail's files, in a folder beside the mount's log: one for each session, and one for each task whose
//! `verify` failed. They are not part of the store, so no export, backup, sync or server ever has them.
//! Entries are written with no `fsync`.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::model::session::trail::{self, KEPT, Seen, Trail, TrailEntry};
use crate::model::time::Time;
use crate::model::{Error, Result, TaskId, text};
use crate::platform::files::{self, Lock};

/// A larger file is cut to about half of this.
const FILE_BYTES: u64 = 128 << 10;
/// How many sessions have a file, and how many of the latest a resume reads.
const MAX_FILES: usize = 200;
const MAX_READ: usize = 24;
const EXTENSION: &str = "jsonl";
/// While this file exists, nothing is recorded.
const OFF: &str = "off";
/// With a task's number, the name of the file for its `verify` command.
const VERIFY: &str = "verify-";

#[derive(Clone)]
pub struct TrailFolder(pub PathBuf);

impl TrailFolder {
    pub fn is_on(&self) -> bool {
        !self.0.join(OFF).exists()
    }

    /// Turning it off erases it.
    pub fn turn(&self, is_on: bool) -> Result<()> {
        let change = || match is_on {
            true if self.is_on() => Ok(()),
            true => fs::remove_file(self.0.join(OFF)),
            false => {
                self.make()?;
                File::create(self.0.join(OFF))?.sync_all()?;
                self.files().iter().try_for_each(|(_, path)| fs::remove_file(path))?;
                files::sync_folder(&self.0)
            }
        };
        change().map_err(|error| Error::io(format_args!("change {}", self.0.display()), &error))
    }

    /// Takes the text out of every trail, and keeps its entries. Returns the files that it could not change.
    pub fn blank(&self) -> Vec<PathBuf> {
        let mut left = Vec::new();
        for (_, path) in self.files() {
            if blank(&path).or_else(|_| fs::remove_file(&path)).is_err() {
                left.push(path);
            }
        }
        left
    }

    fn make(&self) -> io::Result<()> {
        files::create_private_folder(&self.0)
    }

    pub fn record(&self, session: &str, entry: &TrailEntry) -> io::Result<()> {
        if !self.is_on() {
            return Ok(());
        }
        self.make()?;
        let path = self.0.join(text::slug(session, 64)).with_extension(EXTENSION);
        let (mut file, _lock) = open(&path)?;
        // The newline comes first, so that a line which a crash has cut spoils no other.
        file.write_all(format!("\n{}", serde_json::to_string(entry)?).as_bytes())?;
        if !self.is_on() {
            return fs::remove_file(path);
        }
        if file.metadata()?.len() > FILE_BYTES {
            rewrite(&mut file, entry.at)?;
        }
        // The store's clock decides when it expires.
        file.set_modified(UNIX_EPOCH + Duration::from_millis(entry.at.0.unsigned_abs()))
    }

    pub fn record_verify_output(&self, id: TaskId, entry: &TrailEntry) -> io::Result<()> {
        self.record(&format!("{VERIFY}{id}"), entry)
    }

    /// The end of what a task's `verify` command printed in the run that failed at this time.
    pub fn verify_output(&self, id: TaskId, at: Time, now: Time) -> Option<String> {
        let bytes = fs::read(self.0.join(format!("{VERIFY}{id}.{EXTENSION}"))).ok()?;
        match parse(&bytes, now).into_iter().rfind(|entry| entry.at == at)?.seen {
            Seen::Output(output) => Some(output),
            _ => None,
        }
    }

    /// Deletes whatever is older than two weeks, and the files of all but the latest sessions.
    pub fn expire(&self, now: Time) {
        for (index, (changed, path)) in self.files().iter().enumerate() {
            let has_expired = |at: Time| at < now.minus(KEPT);
            let made = path.metadata().and_then(|file| file.created()).map(time_of);
            if index >= MAX_FILES || has_expired(*changed) {
                let _ = fs::remove_file(path);
            } else if made.is_ok_and(has_expired) {
                let _ = drop_expired(path, now);
            }
        }
    }

    /// The latest sessions' names and trails, the latest first.
    pub fn read(&self, now: Time) -> Vec<(String, Trail)> {
        let read = |(_, path): &(Time, PathBuf)| {
            let entries = parse(&fs::read(path).ok()?, now);
            Some((entries.last()?.at, path.file_stem()?.to_str()?.to_owned(), entries.into_iter().collect()))
        };
        let is_sessions = |(_, path): &&(Time, PathBuf)| {
            !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(VERIFY.as_bytes()))
        };
        let mut trails: Vec<_> =
            self.files().iter().filter(is_sessions).take(MAX_READ).filter_map(read).collect();
        trails.sort_by_key(|(last, ..)| std::cmp::Reverse(*last));
        trails.into_iter().map(|(_, name, trail)| (name, trail)).collect()
    }

    pub fn last_change(&self) -> Option<Time> {
        self.files().first().map(|(changed, _)| *changed)
    }

    /// Each with the time of its last change, the latest first.
    fn files(&self) -> Vec<(Time, PathBuf)> {
        let dated =
            |entry: fs::DirEntry| Some((time_of(entry.metadata().ok()?.modified().ok()?), entry.path()));
        let mut files: Vec<_> =
            fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(dated).collect();
        files.retain(|(_, path)| path.extension().is_some_and(|extension| extension == EXTENSION));
        files.sort_by(|one, other| other.cmp(one));
        files
    }
}

fn time_of(time: SystemTime) -> Time {
    Time(jiff::Timestamp::try_from(time).unwrap_or_default().as_millisecond())
}

/// Opens and locks a session's file. Its subagents' hooks run at the same time as its own.
fn open(path: &Path) -> io::Result<(File, Lock)> {
    // Windows does not let a file be cut short that was opened to append.
    let mut file = files::private().read(true).write(true).create(true).truncate(false).open(path)?;
    let lock = Lock::wait_for(path)?;
    file.seek(SeekFrom::End(0)).map(|_| (file, lock))
}

fn parse(bytes: &[u8], now: Time) -> Vec<TrailEntry> {
    let entries =
        bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<TrailEntry>(line).ok());
    entries.filter(|entry| entry.at >= now.minus(KEPT)).collect()
}

/// A file that loses nothing keeps its time, which orders the sessions.
fn drop_expired(path: &Path, now: Time) -> io::Result<()> {
    let bytes = fs::read(path)?;
    let has_expired = parse(&bytes, now).len() < parse(&bytes, Time::EARLIEST.plus(KEPT)).len();
    if has_expired { rewrite(&mut open(path)?.0, now) } else { Ok(()) }
}

fn rewrite(file: &mut File, now: Time) -> io::Result<()> {
    let bytes = read_all(file)?;
    let latest = bytes.iter().rev().take(FILE_BYTES as usize / 2).filter(|byte| **byte == b'\n').count();
    replace_all(file, trail::shortened(parse(&bytes, now), latest))
}

/// The file keeps its time, which orders the sessions.
fn blank(path: &Path) -> io::Result<()> {
    let (mut file, _lock) = open(path)?;
    let changed = file.metadata()?.modified()?;
    let entries = parse(&read_all(&mut file)?, Time::EARLIEST.plus(KEPT));
    replace_all(&mut file, entries.into_iter().map(TrailEntry::blanked))?;
    file.set_modified(changed)?;
    file.sync_all()
}

fn read_all(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn replace_all(file: &mut File, entries: impl IntoIterator<Item = TrailEntry>) -> io::Result<()> {
    let content: String =
        entries.into_iter().map(|entry| format!("\n{}", serde_json::json!(entry))).collect();
    file.set_len(0)?;
    file.rewind()?;
    file.write_all(content.as_bytes())
}
