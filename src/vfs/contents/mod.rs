//! What each file holds now. What costs much to make is kept.

pub mod image;
mod mtimes;
pub mod resume;
mod summaries;
mod views;

use std::sync::Arc;

use parking_lot::Mutex;

use self::image::{FileImage, LargeFiles};
use self::mtimes::Mtimes;
use self::resume::Git;
use self::summaries::Summaries;
use self::views::Views;
use crate::commands::Runner;
use crate::model::Result;
use crate::model::task::name::{IGNORE_ALL, TaskEntry};
use crate::model::time::Time;
use crate::store::Reader;
use crate::tree::history::VersionSizes;
use crate::tree::{self, File, Stat};
use crate::view::View;
use crate::view::history::log::Log;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attr {
    pub size: u64,
    pub mtime: Time,
}

pub struct FileContents {
    /// For the files that read the same to every caller.
    anonymous: Arc<Runner>,
    views: Views,
    summaries: Summaries,
    large_files: LargeFiles,
    versions: Mutex<VersionSizes>,
    mtimes: Mutex<Mtimes>,
    /// What was last written to `next` through this mount, for tools that read a save back.
    next: Mutex<Vec<u8>>,
}

impl FileContents {
    pub fn new(anonymous: Arc<Runner>) -> Self {
        Self {
            anonymous,
            views: Views::default(),
            summaries: Summaries::default(),
            large_files: LargeFiles::default(),
            versions: Mutex::default(),
            mtimes: Mutex::default(),
            next: Mutex::default(),
        }
    }

    pub fn image(&self, runner: &Runner, file: &File) -> Result<FileImage> {
        match file {
            File::View(view) => Ok(self.views.generate(runner, *view, Git::Fresh)?.image),
            File::Task(dir, TaskEntry::Summary) => {
                let (summary, _) = self.summaries.generate(runner, dir, Git::Fresh)?;
                Ok(FileImage::new(summary))
            }
            File::Format => Ok(FileImage::new(tree::format_file())),
            File::Ignore(_) => Ok(FileImage::new(IGNORE_ALL.into())),
            File::Next => Ok(FileImage::new(self.next.lock().clone())),
            _ => self.anonymous.read(|reader| self.large_files.read(reader, file)),
        }
    }

    pub fn attr(&self, runner: &Runner, file: &File, git: Git) -> Result<Attr> {
        let now = runner.now();
        let stat = match file {
            File::View(view) => self.views.generate(runner, *view, git)?.stat,
            File::Task(dir, TaskEntry::Summary) => {
                let (summary, changed) = self.summaries.generate(runner, dir, git)?;
                Stat::of(&summary, changed)
            }
            File::Format | File::Ignore(_) | File::Next => Stat::of(&self.image(runner, file)?.bytes, now),
            _ => self.anonymous.read(|reader| self.stored_stat(reader, file))?,
        };
        // Each session's `resume` has its own content, and so its own time.
        let session = runner.caller().session.as_ref().map_or("", |session| &session.name);
        let mtime = self.mtimes.lock().mtime(&format!("{file}{session}"), stat, now);
        Ok(Attr { size: stat.size, mtime })
    }

    fn stored_stat(&self, reader: &Reader, file: &File) -> Result<Stat> {
        let known = match file {
            File::Version(path) => self.versions.lock().find(reader, path)?,
            _ => None,
        };
        match known {
            Some((size, at)) => Ok(Stat { size, at, version: size }),
            None => tree::stat(reader, file),
        }
    }

    /// The image with whatever has since been added to its end. A file that changed otherwise adds nothing.
    pub fn with_appended(&self, file: &File, kept: FileImage) -> FileImage {
        let current = match file {
            File::View(View::Log) => self.anonymous.read(|reader| with_later_commits(reader, &kept)),
            // Generating a large view twice for one `cat` would double its cost.
            File::View(view) if *view != View::Errors => return kept,
            File::Task(_, TaskEntry::Summary) => return kept,
            _ => self.image(&self.anonymous, file),
        };
        match current {
            Ok(current) if current.bytes.starts_with(&kept.bytes) => {
                FileImage { position: kept.position, ..current }
            }
            _ => kept,
        }
    }

    /// The store keeps nothing of what is written to `next`.
    pub fn note_saved(&self, file: &File, bytes: &[u8]) {
        if *file == File::Next {
            *self.next.lock() = bytes.to_vec();
        }
    }

    /// Limits memory use.
    pub fn trim(&self) {
        self.mtimes.lock().trim(self.anonymous.now());
    }
}

/// The log shows only recent commits, but a reader such as `tail -f` must miss none.
fn with_later_commits(reader: &Reader, kept: &FileImage) -> Result<FileImage> {
    let later = Log::after(reader, kept.head)?.to_string();
    let bytes = match later.is_empty() {
        true => Arc::clone(&kept.bytes),
        false => Arc::new([&kept.bytes, later.as_bytes()].concat()),
    };
    Ok(FileImage { bytes, head: reader.head()?, position: None })
}
