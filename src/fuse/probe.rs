//! Whether a store is mounted, asked cheaply enough to do it for each piece of advice.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::mountpoint::{Health, health_within};
use crate::store::Location;

/// A dead mount fails at once, so one that is silent for this long is only busy.
const TIMEOUT: Duration = Duration::from_millis(50);
const ANSWER_HOLDS: Duration = Duration::from_millis(250);

pub struct MountProbe {
    path: PathBuf,
    store: String,
    last: Mutex<Option<(bool, Instant)>>,
}

impl MountProbe {
    pub fn new(path: &Path, store: &Location) -> Self {
        Self { path: path.to_owned(), store: store.to_string(), last: Mutex::default() }
    }

    pub fn is_there(&self) -> bool {
        let ask = || match health_within(&self.path, TIMEOUT) {
            Health::Answers(mounted) => mounted.shows(&self.store),
            Health::Unresponsive => true,
            Health::Absent | Health::Dead => false,
        };
        let mut last = self.last.lock();
        last.take_if(|(_, at)| at.elapsed() > ANSWER_HOLDS);
        last.get_or_insert_with(|| (ask(), Instant::now())).0
    }
}
