//! Writing a store out: whole, for people, or for Beads.

mod beads;
mod escape;
mod markdown;

use std::io::Write;

pub use self::beads::beads;
pub use self::markdown::markdown;
use super::records;
use crate::model::Result;
use crate::store::Reader;

/// The whole log, which `import` turns back into the same tree.
pub fn log(reader: &Reader, out: &mut dyn Write) -> Result<()> {
    records::write(reader, out, None, reader.commits_in(0, i64::MAX)).map(drop)
}
