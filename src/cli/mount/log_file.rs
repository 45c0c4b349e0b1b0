//! The mount's log file. Together with its one rotated copy, it stays near 1 MiB.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use tracing_subscriber::filter::LevelFilter;

use crate::cli::logging;
use crate::local::side_files::SideFiles;
use crate::platform::files;

const BYTES: u64 = 512 << 10;

/// Opened for each line, since several mounts share it and any of them may rotate it.
struct LogFile {
    path: PathBuf,
    is_begun: bool,
}

impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let is_full = fs::metadata(&self.path).is_ok_and(|file| file.len() > BYTES);
        if is_full {
            fs::rename(&self.path, SideFiles::older_log(&self.path))?;
        }
        // A mount logs its end when its store's folder is being deleted, and must not make the file again there.
        let mut file = files::private().append(true).create(is_full || !self.is_begun).open(&self.path)?;
        self.is_begun = true;
        file.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start(path: PathBuf) {
    let _ = path.parent().map(fs::create_dir_all);
    let level = logging::wanted_level().unwrap_or(LevelFilter::INFO);
    logging::start(level, Mutex::new(LogFile { path, is_begun: false }));
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}
