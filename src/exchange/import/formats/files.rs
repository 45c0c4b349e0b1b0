//! Reading the files of one import, within its size limit.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::exchange::records;
use crate::model::{Error, Kind, Result, limits, text};

#[derive(Default)]
pub struct Files {
    bytes_read: u64,
}

impl Files {
    pub fn read(&mut self, path: &Path) -> Result<Vec<u8>> {
        let (file, start) = open(path)?;
        self.read_rest(path, file, start)
    }

    /// `bytes` are from [`open`].
    pub fn read_rest(&mut self, path: &Path, mut file: File, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let failed = |error| Error::io(format_args!("read {}", path.display()), &error);
        // Whatever crumbfs has exported must come back, however large.
        if is_export(&text::decode(&bytes)) {
            return file.read_to_end(&mut bytes).map(|_| bytes).map_err(failed);
        }
        let (room, size) = (limits::IMPORT_BYTES - self.bytes_read, file.metadata().map_err(failed)?.len());
        if size <= room {
            file.take(room).read_to_end(&mut bytes).map_err(failed)?;
        }
        if size.max(bytes.len() as u64) > room {
            let error =
                Kind::TooLarge.because("an import reads at most 256 MiB", "split it, and import each part");
            return Err(error.at(path.display()));
        }
        self.bytes_read += bytes.len() as u64;
        Ok(bytes)
    }
}

/// The file, and the bytes at its start, which have been read.
pub fn open(path: &Path) -> Result<(File, Vec<u8>)> {
    const START_BYTES: u64 = 64 << 10;
    let failed = |error| Error::io(format_args!("read {}", path.display()), &error);
    let (mut file, mut start) = (File::open(path).map_err(failed)?, Vec::new());
    (&mut file).take(START_BYTES).read_to_end(&mut start).map_err(failed)?;
    Ok((file, start))
}

pub fn is_export(start: &str) -> bool {
    text::lines(text::trim(start)).next().is_some_and(records::is_header)
}

/// UTF-8, or UTF-16 with a byte-order mark, as PowerShell saves a command's output.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    match str::from_utf8(bytes) {
        Err(error) if !text::is_decodable(bytes) => {
            let line = bytes[..error.valid_up_to()].iter().filter(|byte| **byte == b'\n').count() + 1;
            Err(Kind::Invalid.because(format!("line {line} is not UTF-8"), "save the file as UTF-8"))
        }
        _ => Ok(text::decode(bytes)),
    }
}

/// The files down to this depth, in order of name. Hidden folders and packages are left out.
pub fn under(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let is_foreign = |name: &str| name.starts_with('.') || name == "node_modules";
    let walk = WalkDir::new(folder).max_depth(depth + 1).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in
        walk.filter_entry(|entry| entry.depth() == 0 || !is_foreign(&entry.file_name().to_string_lossy()))
    {
        let entry =
            entry.map_err(|error| Error::io(format_args!("read {}", folder.display()), &error.into()))?;
        files.extend(Some(entry.into_path()).filter(|path| path.is_file()));
    }
    Ok(files)
}

/// The name of the nearest folder that says which project or plan a path belongs to.
pub fn folder_name(path: &Path) -> String {
    const GENERIC: [&str; 4] = [".beads", "backlog", ".backlog", "docs"];
    let mut names = path.ancestors().skip(1).filter_map(Path::file_name).map(|name| name.to_string_lossy());
    names.find(|name| !GENERIC.contains(&name.as_ref())).unwrap_or_default().into_owned()
}
