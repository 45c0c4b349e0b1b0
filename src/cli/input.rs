//! Reading what is to be saved, up to the limit on one file.

use std::io::Read;
use std::path::Path;

use crate::model::{Error, Result, limits};

pub fn read_stdin() -> Result<Vec<u8>> {
    read_file(Path::new("-"))
}

/// `-` is standard input.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let failed = |error| Error::io(format_args!("read {}", path.display()), &error);
    let input: Box<dyn Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path).map_err(failed)?)
    };
    let mut bytes = Vec::new();
    input.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(failed)?;
    limits::check_size(bytes.len() as u64).map(|()| bytes)
}
