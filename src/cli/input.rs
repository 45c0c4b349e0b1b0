//! Reading what is to be saved, up to the limit on one file, and what must never be.

use std::io::Read;
use std::path::Path;

use crate::model::secrets::KnownValues;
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

pub fn secrets_in_environment() -> KnownValues {
    let as_text = |word: std::ffi::OsString| word.to_string_lossy().into_owned();
    KnownValues::of_variables(std::env::vars_os().map(|(name, value)| (as_text(name), as_text(value))))
}
