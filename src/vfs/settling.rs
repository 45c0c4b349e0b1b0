//! When files with [ambiguous](crate::tree::ambiguous) names settle, and in whose name.

use std::sync::Arc;

use super::Vfs;
use crate::commands::{Runner, WriteKind};
use crate::model::Result;
use crate::model::time::Time;
use crate::tree::{File, ambiguous};

impl Vfs {
    pub(super) fn remember_author(&self, runner: &Arc<Runner>, file: &File) {
        if file.settled() != *file {
            self.authors.lock().insert(file.to_string(), (Arc::clone(runner), self.now()));
        }
    }

    pub(super) fn settle(&self, is_due: impl Fn(&File, Time) -> bool) -> Result<()> {
        for (file, _) in self.read_store(ambiguous::unsettled)?.iter().filter(|(file, at)| is_due(file, *at))
        {
            let author = self.authors.lock().remove(&file.to_string());
            let runner = author.as_ref().map_or(&self.runner, |(runner, _)| runner);
            runner.transact(WriteKind::Durable, |tx| ambiguous::settle(tx, file))?;
        }
        Ok(())
    }

    pub(super) fn settle_old_files(&self) -> Result<()> {
        let now = self.now();
        let is_old = |at: Time| at.plus(ambiguous::PROMPTLY) <= now;
        // An unlink that waits for its `rmdir` is for the file as it is.
        self.settle(|file, at| is_old(at) && !self.activity.lock().is_staged(file))?;
        self.authors.lock().retain(|_, (_, at)| !is_old(at.plus(ambiguous::PROMPTLY)));
        Ok(())
    }
}
