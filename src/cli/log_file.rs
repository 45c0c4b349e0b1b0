//! The mount's log file, which with its one predecessor stays near 1 MiB.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

const BYTES: u64 = 512 << 10;

/// Opened for each line, since several mounts share it and any of them may rotate it.
struct LogFile(PathBuf);

impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if fs::metadata(&self.0).is_ok_and(|file| file.len() > BYTES) {
            fs::rename(&self.0, self.0.with_extension("log.1"))?;
        }
        File::options().append(true).create(true).mode(0o600).open(&self.0)?.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start(path: PathBuf) {
    let _ = path.parent().map(fs::create_dir_all);
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(move || LogFile(path.clone()));
    let wanted = Targets::new().with_target("crumbfs", LevelFilter::INFO).with_default(LevelFilter::ERROR);
    let _ = tracing_subscriber::registry().with(lines).with(wanted).try_init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}
