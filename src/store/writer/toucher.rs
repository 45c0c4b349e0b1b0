//! Keeping a file's time fresh, to show that this process is still running.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

const TOUCH_EVERY: Duration = Duration::from_millis(500);

/// Dropping it removes the file. If that comes soon, no file is made.
pub struct Toucher(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Toucher {
    pub fn start(file: PathBuf) -> Self {
        let (stop, stopped) = mpsc::channel();
        let touch = move || {
            while stopped.recv_timeout(TOUCH_EVERY) == Err(RecvTimeoutError::Timeout) {
                // Without the file, other writers only give up sooner.
                let _ = File::create(&file).and_then(|file| file.set_modified(SystemTime::now()));
            }
            let _ = fs::remove_file(file);
        };
        Self(thread::Builder::new().spawn(touch).ok().map(|thread| (stop, thread)))
    }
}

impl Drop for Toucher {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
