//! The snapshots' folder, inside git's own. It is for its owner alone.
//!
//! | In it | What |
//! |---|---|
//! | `snapshots.db` | every snapshot, in [one SQLite file](database) |
//! | `trees/` | a file for each work tree. It is locked for a snapshot, and has the time of the last look |
//! | `news/` | what each session has [yet to hear](news) |
//! | `off` | while it exists, there are no snapshots |

mod authors;
mod commits;
mod database;
mod erasing;
mod losses;
mod news;
mod reading;
mod writing;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use self::authors::{CallMaker, Overlap, SeenVersion};
pub use self::commits::{KeptCommit, KeptObject};
pub use self::database::Snapshots;
pub use self::news::Mailbox;
pub use self::reading::PastVersion;
use super::file_times::{changed_at, set_changed};
use super::listing::files_in;
use crate::model::time::{Span, Time};
use crate::model::{Error, Result, text};
use crate::platform::files::{self, Lock};

const DATABASE: &str = "snapshots.db";
const TREES: &str = "trees";
const NEWS: &str = "news";
const OFF: &str = "off";
const TRIMMED: &str = "trimmed";
/// A work tree that was too slow this many times in a row is left alone for a while.
const SLOW_TIMES: u64 = 3;
const REST: Span = Span::minutes(5);

#[derive(Clone)]
pub struct SnapshotFolder {
    pub path: PathBuf,
    /// The user's home folder.
    pub home: Option<PathBuf>,
}

/// The right to take a work tree's next snapshot. Without it, an older look could be stored after a newer one.
pub struct TreeTurn {
    file: PathBuf,
    _lock: Lock,
}

impl SnapshotFolder {
    pub fn is_on(&self) -> bool {
        !self.path.join(OFF).exists()
    }

    /// A home folder's untracked files are everything that its user has, keys included.
    pub fn keeps_new_files_of(&self, top: &Path) -> bool {
        !self.home.as_ref().is_some_and(|home| home.starts_with(top))
    }

    /// Turning them off erases them.
    pub fn turn(&self, is_on: bool) -> Result<()> {
        let changed = match is_on {
            true if self.is_on() => Ok(()),
            true => fs::remove_file(self.path.join(OFF)),
            false => self.turn_off(),
        };
        changed.map_err(|error| self.failure(&error))
    }

    fn turn_off(&self) -> io::Result<()> {
        files::create_private_folder(&self.path)?;
        File::create(self.path.join(OFF))?.sync_all()?;
        // A snapshot that is being taken ends first.
        let _turns = Vec::from_iter(files_in(&self.path.join(TREES)).iter().map(|file| Lock::wait_for(file)));
        for path in files_in(&self.path).iter().filter(|path| !path.ends_with(OFF) && !path.ends_with(TREES))
        {
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
        }
        files::sync_folder(&self.path)
    }

    fn failure(&self, error: &io::Error) -> Error {
        Error::io(format_args!("write in {}", self.path.display()), error)
    }

    /// Makes the file if there is none.
    pub fn open(&self) -> Result<Snapshots> {
        let file = self.path.join(DATABASE);
        if !file.exists() {
            let create = || {
                files::create_private_folder(&self.path)?;
                files::private().write(true).create(true).truncate(false).open(&file)
            };
            create().map_err(|error| self.failure(&error))?;
        }
        Snapshots::open(&file)
    }

    /// It works where nothing can be written, as in a sandbox. With no file, there are simply no snapshots.
    pub fn read(&self) -> Result<Snapshots> {
        let file = self.path.join(DATABASE);
        if file.metadata().is_ok_and(|file| file.len() > 0) {
            Snapshots::open(&file)
        } else {
            Snapshots::none()
        }
    }

    pub fn size(&self) -> u64 {
        self.path.join(DATABASE).metadata().map_or(0, |file| file.len())
    }

    /// `session` is any text that stands for one session.
    pub fn mailbox(&self, session: &str) -> Mailbox {
        Mailbox(self.path.join(NEWS).join(file_name(session)))
    }

    pub fn erase_news_before(&self, time: Time) {
        for file in files_in(&self.path.join(NEWS)).iter().filter(|file| changed_at(file) < Some(time)) {
            let _ = fs::remove_file(file);
        }
    }

    fn file_of(&self, tree: &str) -> PathBuf {
        self.path.join(TREES).join(file_name(tree))
    }

    pub fn wait_for_turn(&self, tree: &str) -> Result<TreeTurn> {
        let file = self.file_of(tree);
        let lock = || {
            if !file.exists() {
                files::create_private_folder(&self.path.join(TREES))?;
                File::create(&file)?;
            }
            Lock::wait_for(&file)
        };
        let lock = lock().map_err(|error| self.failure(&error))?;
        Ok(TreeTurn { file, _lock: lock })
    }

    /// When the work tree was last seen to be as its last snapshot has it.
    pub fn last_look(&self, tree: &str) -> Option<Time> {
        changed_at(&self.file_of(tree))
    }

    /// For a work tree that has no snapshot left.
    pub fn forget_tree(&self, tree: &str) {
        let _ = fs::remove_file(self.file_of(tree));
    }

    /// A file beside the work tree's counts these, with a byte for each.
    pub fn note_slowness(&self, tree: &str) {
        let counter =
            File::options().append(true).create(true).open(self.file_of(tree).with_extension("slow"));
        let _ = counter.and_then(|mut counter| counter.write_all(b"."));
    }

    /// Whether another try would only hold the agent up again.
    pub fn is_resting(&self, tree: &str, now: Time) -> bool {
        let counter = self.file_of(tree).with_extension("slow");
        let is_often_slow = counter.metadata().is_ok_and(|counter| counter.len() >= SLOW_TIMES);
        is_often_slow && changed_at(&counter) > Some(now.minus(REST))
    }

    pub fn last_trimmed(&self) -> Option<Time> {
        changed_at(&self.path.join(TRIMMED))
    }

    pub fn note_trimmed(&self, now: Time) {
        let _ = set_time(&self.path.join(TRIMMED), now);
    }
}

impl TreeTurn {
    pub fn note_look(&self, now: Time) {
        let _ = set_time(&self.file, now);
        let _ = fs::remove_file(self.file.with_extension("slow"));
    }
}

fn file_name(key: &str) -> String {
    format!("{:016x}", text::fingerprint(key.bytes()))
}

fn set_time(file: &Path, time: Time) -> io::Result<()> {
    let file = File::options().write(true).create(true).truncate(false).open(file)?;
    set_changed(&file, time)
}
