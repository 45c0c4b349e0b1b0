//! A time limit on a call that may block.

use std::sync::mpsc;
use std::time::Duration;

/// Gives up on `work` after `timeout`, and leaves it running. A call into a stuck mount cannot be cancelled.
pub fn within<T: Send + 'static>(timeout: Duration, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()));
    receiver.recv_timeout(timeout).ok()
}
