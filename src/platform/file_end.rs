//! Reading the end of a file that may be very large.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::system::files::open_plain;

/// At most its last `limit` bytes. Anything but a plain file is refused, and not waited for.
pub fn read_end(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut file = open_plain(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    file.seek(SeekFrom::Start(metadata.len().saturating_sub(limit)))?;
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}
