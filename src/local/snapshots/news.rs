//! What a session has yet to hear of its snapshots. Not every hook can tell it, and the cause may be another session.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use crate::local::listing::files_in;
use crate::platform::files::{self, Lock};

pub struct Mailbox(pub(super) PathBuf);

impl Mailbox {
    pub fn post(&self, news: &str) -> io::Result<()> {
        self.make_folder()?;
        let mut file = File::options().append(true).create(true).open(&self.0)?;
        let _lock = Lock::wait_for(&self.0)?;
        file.write_all(news.as_bytes())
    }

    /// Hands its news to `print`, and forgets it if that succeeds.
    pub fn deliver(&self, print: impl FnOnce(&str) -> bool) -> bool {
        if !self.0.metadata().is_ok_and(|file| file.len() > 0) {
            return print("");
        }
        let _lock = Lock::wait_for(&self.0);
        let is_printed = print(&fs::read_to_string(&self.0).unwrap_or_default());
        if is_printed {
            let _ = File::create(&self.0);
        }
        is_printed
    }

    /// Whether the session has yet to hear of this subject. Its mark is an empty file, which a full disk can often
    /// still take.
    pub fn is_first_about(&self, subject: &str) -> bool {
        let mark = self.make_folder().and_then(|()| File::create_new(self.0.with_extension(subject)));
        !mark.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
    }

    /// For a session that could not be told after all.
    pub fn forget_subjects(&self) {
        let folder = self.0.parent().unwrap_or(&self.0);
        for mark in files_in(folder).iter().filter(|mark| mark.file_stem() == self.0.file_name()) {
            let _ = fs::remove_file(mark);
        }
    }

    fn make_folder(&self) -> io::Result<()> {
        files::create_private_folder(self.0.parent().unwrap_or(&self.0))
    }
}
