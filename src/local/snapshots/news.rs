//! What a session has yet to hear of its snapshots. Not every hook can tell it, and the cause may be another session.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use crate::local::listing::files_in;
use crate::platform::files;

pub struct Mailbox(pub(super) PathBuf);

impl Mailbox {
    pub fn post(&self, news: &str) -> io::Result<()> {
        self.make_folder()?;
        File::options().append(true).create(true).open(&self.0)?.write_all(news.as_bytes())
    }

    /// Each piece of news is taken once.
    pub fn take(&self) -> String {
        let taken = self.0.with_extension(std::process::id().to_string());
        if fs::rename(&self.0, &taken).is_err() {
            return String::new();
        }
        let news = fs::read_to_string(&taken).unwrap_or_default();
        let _ = fs::remove_file(taken);
        news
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
