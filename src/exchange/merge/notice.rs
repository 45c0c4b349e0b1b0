//! Something about a merge that a person should look at. It goes into `errors`.

use crate::model::history::change::Commit;
use crate::model::{Error, text};

pub struct Notice {
    pub path: String,
    pub error: Error,
}

/// Who made a commit, for a message. The name comes from another store, so it may be of any length.
pub fn author(commit: &Commit) -> String {
    text::shorten(&commit.actor, 128).into_owned()
}
