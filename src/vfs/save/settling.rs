//! When files with [ambiguous](crate::tree::ambiguous) names settle, and in whose name.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::commands::{Runner, WriteKind};
use crate::model::Result;
use crate::model::time::Time;
use crate::tree::{File, ambiguous};

pub struct Unsettled {
    /// It settles the files whose author is not known, such as those that an earlier mount left.
    anonymous: Arc<Runner>,
    /// By path.
    saves: Mutex<HashMap<String, UnsettledSave>>,
}

struct UnsettledSave {
    author: Arc<Runner>,
    at: Time,
}

impl Unsettled {
    pub fn new(anonymous: Arc<Runner>) -> Self {
        Self { anonymous, saves: Mutex::default() }
    }

    pub fn note_saved(&self, author: &Arc<Runner>, file: &File) {
        if file.settled() != *file {
            let save = UnsettledSave { author: Arc::clone(author), at: author.now() };
            self.saves.lock().insert(file.to_string(), save);
        }
    }

    pub fn has_authors(&self) -> bool {
        !self.saves.lock().is_empty()
    }

    /// `is_due` is given each file and the time of its save.
    pub fn settle(&self, is_due: impl Fn(&File, Time) -> bool) -> Result<()> {
        for (file, saved_at) in self.anonymous.read(ambiguous::unsettled)? {
            if is_due(&file, saved_at) {
                let save = self.saves.lock().remove(&file.to_string());
                let author = save.as_ref().map_or(&self.anonymous, |save| &save.author);
                author.transact(WriteKind::Durable, |tx| ambiguous::settle(tx, &file))?;
            }
        }
        Ok(())
    }

    /// An unlink that waits for its `rmdir` is for the file as it is, so a staged file does not settle.
    pub fn settle_old(&self, is_staged: impl Fn(&File) -> bool) -> Result<()> {
        let now = self.anonymous.now();
        let is_old = |at: Time| at.plus(ambiguous::PROMPTLY) <= now;
        self.settle(|file, saved_at| is_old(saved_at) && !is_staged(file))?;
        self.saves.lock().retain(|_, save| !is_old(save.at.plus(ambiguous::PROMPTLY)));
        Ok(())
    }
}
