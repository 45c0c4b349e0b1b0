//! A time limit on a call that may block.

use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use parking_lot::Mutex;

type TimedCall = Box<dyn FnOnce() + Send>;

/// A hook makes several such calls, and a new thread for each would be a fifth of its time.
static IDLE_THREADS: Mutex<Vec<Sender<TimedCall>>> = Mutex::new(Vec::new());
const MAX_IDLE_THREADS: usize = 2;

/// Gives up on `work` after `timeout`, and leaves it running. A call into a stuck mount cannot be cancelled.
pub fn within<T: Send + 'static>(timeout: Duration, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    let idle = IDLE_THREADS.lock().pop();
    let thread = idle.unwrap_or_else(new_thread);
    let same_thread = thread.clone();
    let job = move || {
        let result = work();
        keep(same_thread);
        let _ = sender.send(result);
    };
    thread.send(Box::new(job)).ok()?;
    receiver.recv_timeout(timeout).ok()
}

/// It ends once nobody can send it a job.
fn new_thread() -> Sender<TimedCall> {
    let (sender, jobs) = mpsc::channel::<TimedCall>();
    std::thread::spawn(move || jobs.into_iter().for_each(|job| job()));
    sender
}

fn keep(thread: Sender<TimedCall>) {
    let mut idle = IDLE_THREADS.lock();
    if idle.len() < MAX_IDLE_THREADS {
        idle.push(thread);
    }
}
