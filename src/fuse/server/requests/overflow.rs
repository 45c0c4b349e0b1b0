//! Requests that may wait for the store's write lock. Beyond a few, each gets a thread of its own, so that some of the
//! mount's threads are always free for readers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub const THREADS: usize = 24;
/// How many of the mount's threads may wait for the write lock.
const WRITER_THREADS: usize = 18;

/// Counts those that are running on the mount's threads.
#[derive(Default)]
pub struct Overflow(Arc<AtomicUsize>);

impl Overflow {
    pub fn run(&self, request: impl FnOnce() + Send + 'static) {
        if self.0.fetch_add(1, Ordering::Relaxed) < WRITER_THREADS {
            request();
        } else {
            // If there is no thread to be had, dropping the request's reply fails it.
            let _ = std::thread::Builder::new().spawn(request);
        }
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
