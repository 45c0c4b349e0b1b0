//! A file's mtime stays the same while the file does. Each change moves it at least a millisecond past the
//! last one reported, because agents' tools take an equal mtime to mean "unchanged".

use std::collections::HashMap;

use crate::model::time::{Span, Time};
use crate::tree::Stat;

/// The last mtime reported for each file, with the version that it was for.
#[derive(Default)]
pub struct Mtimes(HashMap<Box<str>, ReportedMtime>);

struct ReportedMtime {
    stat: Stat,
    mtime: Time,
}

impl Mtimes {
    pub fn mtime(&mut self, path: &str, stat: Stat, now: Time) -> Time {
        let Some(reported) = self.0.get_mut(path) else {
            self.0.insert(path.into(), ReportedMtime { stat, mtime: stat.at });
            return stat.at;
        };
        if reported.stat.version != stat.version {
            // Where the store's time has not moved, the change came from a lease, a refusal or another task.
            let at = if stat.at > reported.stat.at { stat.at } else { now };
            reported.mtime = at.max(Time(reported.mtime.0 + 1));
        }
        reported.stat = stat;
        reported.mtime
    }

    /// Limits memory use. It forgets only mtimes that the store would report the same way again.
    pub fn trim(&mut self, now: Time) {
        const CAPACITY: usize = 8192;
        if self.0.len() > CAPACITY {
            self.0.retain(|path, reported| {
                reported.mtime != reported.stat.at
                    || reported.mtime.plus(Span(2)) > now
                    || !path.contains('/')
            });
            self.0.shrink_to(CAPACITY);
        }
    }
}
