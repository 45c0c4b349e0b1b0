//! The trail's files, in a folder beside the mount's log. They are not part of the store, so no export, backup, sync or
//! server ever has them.
//!
//! | File | What |
//! |---|---|
//! | `HOST-HASH.jsonl` | a session, by its host's id, which a hook knows without the store |
//! | `handoff-N.jsonl` | the words that came with a task's hand-off |
//! | `verify-N.jsonl` | the output of a task's failing `verify` command |
//! | `off` | while it exists, nothing is recorded |
//!
//! A writer locks the folder. A file only grows, or is replaced whole, so a reader needs no lock.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use super::file_times::{changed_at, set_changed};
use super::listing::files_in;
use crate::model::session::Session;
use crate::model::time::Time;
use crate::model::trail::entry::{Seen, TrailEntry};
use crate::model::trail::{KEPT, shortening};
use crate::model::{Error, Result, TaskId, text};
use crate::platform::files::{self, Lock};
use crate::platform::{Existing, read_end, write_whole};

/// A larger file is [shortened](shortening).
const FILE_BYTES: u64 = 256 << 10;
/// How many sessions have a file, besides those that are still needed.
const MAX_FILES: usize = 200;
const EXTENSION: &str = "jsonl";
const OFF: &str = "off";
const VERIFY: &str = "verify-";
const HANDOFF: &str = "handoff-";

#[derive(Clone)]
pub struct TrailFolder(pub PathBuf);

/// The name of one file, without its ending.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct TrailKey(pub String);

impl TrailKey {
    pub fn of_session(host: &str, id: &str) -> Self {
        Self(format!("{host}-{:016x}", text::fingerprint(id.bytes())))
    }

    /// A `/clear` begins a new file.
    pub fn all_of(session: &Session) -> Vec<Self> {
        session.own_ids().map(|id| Self::of_session(&session.host, id)).collect()
    }

    pub fn of_handoff(task: TaskId) -> Self {
        Self(format!("{HANDOFF}{task}"))
    }

    pub fn of_verify(task: TaskId) -> Self {
        Self(format!("{VERIFY}{task}"))
    }

    fn of_file(path: &Path) -> Option<Self> {
        Some(Self(path.file_stem()?.to_str()?.to_owned()))
    }

    fn is_sessions(&self) -> bool {
        !self.0.starts_with(VERIFY) && !self.0.starts_with(HANDOFF)
    }
}

impl TrailFolder {
    pub fn is_on(&self) -> bool {
        !self.0.join(OFF).exists()
    }

    /// Turning it off erases it.
    pub fn turn(&self, is_on: bool) -> Result<()> {
        let changed = match is_on {
            true if self.is_on() => Ok(()),
            true => fs::remove_file(self.0.join(OFF)),
            false => self.turn_off(),
        };
        changed.map_err(|error| Error::io(format_args!("change {}", self.0.display()), &error))
    }

    fn turn_off(&self) -> io::Result<()> {
        let _lock = self.lock()?;
        File::create(self.0.join(OFF))?.sync_all()?;
        for path in self.files().into_iter().map(|(_, path)| path).chain(self.leftovers()) {
            fs::remove_file(path)?;
        }
        files::sync_folder(&self.0)
    }

    /// Takes the text out of every trail, and keeps its entries. Returns the files that it could not change.
    pub fn blank(&self) -> Vec<PathBuf> {
        let _lock = Lock::wait_for(&self.0);
        let mut left = self.leftovers();
        left.retain(|path| fs::remove_file(path).is_err());
        for (_, path) in self.files() {
            if rewrite(&path, blanked).or_else(|_| fs::remove_file(&path)).is_err() {
                left.push(path);
            }
        }
        left
    }

    fn lock(&self) -> io::Result<Lock> {
        match Lock::wait_for(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                files::create_private_folder(&self.0)?;
                files::sync_folder(self.0.parent().unwrap_or(&self.0))?;
                Lock::wait_for(&self.0)
            }
            locked => locked,
        }
    }

    fn path(&self, key: &TrailKey) -> PathBuf {
        self.0.join(format!("{}.{EXTENSION}", key.0))
    }

    pub fn record(&self, key: &TrailKey, entries: &[TrailEntry]) -> io::Result<()> {
        let Some(last) = entries.last() else { return Ok(()) };
        let lock = self.lock()?;
        if !self.is_on() {
            return Ok(());
        }
        let path = self.path(key);
        let mut file = files::private().append(true).create(true).open(&path)?;
        let old_size = file.metadata()?.len();
        file.write_all(as_lines(entries).as_bytes())?;
        // The entries' clock decides when it expires.
        set_changed(&file, last.at)?;
        if old_size > FILE_BYTES {
            drop(file);
            return rewrite(&path, shortening::shortened);
        }
        drop(lock);
        if old_size == 0 {
            files::sync_folder(&self.0)?;
        }
        if entries.iter().any(|entry| entry.seen.must_be_durable()) { files::sync(&file) } else { Ok(()) }
    }

    pub fn replace(&self, key: &TrailKey, entries: &[TrailEntry]) -> io::Result<()> {
        let _ = fs::remove_file(self.path(key));
        self.record(key, entries)
    }

    /// Those of the last two weeks.
    pub fn entries(&self, key: &TrailKey, now: Time) -> Vec<TrailEntry> {
        unexpired(parse(&fs::read(self.path(key)).unwrap_or_default()), now)
    }

    /// The end of what a task's `verify` command printed in the run that failed at this time.
    pub fn verify_output(&self, id: TaskId, at: Time, now: Time) -> Option<String> {
        match self.entries(&TrailKey::of_verify(id), now).into_iter().rfind(|entry| entry.at == at)?.seen {
            Seen::Output(output) => Some(output),
            _ => None,
        }
    }

    /// Deletes whatever is older than two weeks, and the files of all but the latest sessions and the `needed` ones.
    pub fn expire(&self, now: Time, needed: &[TrailKey]) {
        let Ok(_lock) = Lock::wait_for(&self.0) else { return };
        let has_expired = |at: Time| at < now.minus(KEPT);
        for (index, (changed, path)) in self.files().iter().enumerate() {
            let is_spare = |key: TrailKey| key.is_sessions() && !needed.contains(&key);
            if has_expired(*changed) || index >= MAX_FILES && TrailKey::of_file(path).is_some_and(is_spare) {
                let _ = fs::remove_file(path);
            } else if first_entry(path).is_some_and(|first| has_expired(first.at)) {
                let _ = rewrite(path, |entries| unexpired(entries, now));
            }
        }
    }

    /// The latest first.
    pub fn sessions(&self) -> Vec<TrailKey> {
        let keys = self.files().into_iter().filter_map(|(_, path)| TrailKey::of_file(&path));
        keys.filter(TrailKey::is_sessions).collect()
    }

    /// The work tree of a session's last entry. It reads only the end of the file.
    pub fn last_tree(&self, key: &TrailKey) -> Option<String> {
        const END_BYTES: u64 = 16 << 10;
        let end = read_end(&self.path(key), END_BYTES).ok()?;
        end.rsplit(|byte| *byte == b'\n').find_map(entry_in).map(|entry| entry.tree)
    }

    pub fn last_change(&self) -> Option<Time> {
        self.files().first().map(|(changed, _)| *changed)
    }

    /// Each with the time of its last change, the latest first.
    fn files(&self) -> Vec<(Time, PathBuf)> {
        let mut files = Vec::new();
        for path in files_in(&self.0) {
            if path.extension().is_some_and(|extension| extension == EXTENSION) {
                files.extend(changed_at(&path).map(|changed| (changed, path)));
            }
        }
        files.sort_by(|one, other| other.cmp(one));
        files
    }

    /// The temporary files of rewrites that were killed.
    fn leftovers(&self) -> Vec<PathBuf> {
        let mut paths = files_in(&self.0);
        paths
            .retain(|path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".tmp")));
        paths
    }
}

/// The newline comes first, so that a line which a crash has cut spoils no other.
fn as_lines(entries: &[TrailEntry]) -> String {
    entries.iter().map(|entry| format!("\n{}", serde_json::json!(entry))).collect()
}

fn entry_in(line: &[u8]) -> Option<TrailEntry> {
    serde_json::from_slice(line).ok()
}

fn parse(bytes: &[u8]) -> Vec<TrailEntry> {
    bytes.split(|byte| *byte == b'\n').filter_map(entry_in).collect()
}

fn first_entry(path: &Path) -> Option<TrailEntry> {
    let mut lines = BufReader::new(File::open(path).ok()?).split(b'\n').map_while(io::Result::ok);
    lines.find_map(|line| entry_in(&line))
}

fn unexpired(mut entries: Vec<TrailEntry>, now: Time) -> Vec<TrailEntry> {
    entries.retain(|entry| entry.at >= now.minus(KEPT));
    entries
}

fn blanked(entries: Vec<TrailEntry>) -> Vec<TrailEntry> {
    let mark = entries.last().map(|last| TrailEntry { seen: Seen::Purged, ..last.clone() });
    let unmarked = entries.into_iter().filter(|entry| entry.seen != Seen::Purged);
    unmarked.map(TrailEntry::blanked).chain(mark).collect()
}

/// The file keeps its time, which orders the sessions.
fn rewrite(path: &Path, change: impl FnOnce(Vec<TrailEntry>) -> Vec<TrailEntry>) -> io::Result<()> {
    let changed = changed_at(path).unwrap_or_default();
    let lines = as_lines(&change(parse(&fs::read(path)?)));
    let written = write_whole(path, Existing::Replace, |draft| {
        let filled =
            draft.as_file().write_all(lines.as_bytes()).and_then(|()| set_changed(draft.as_file(), changed));
        filled.map_err(|error| Error::io("write the trail", &error))
    });
    written.map_err(io::Error::other)
}
