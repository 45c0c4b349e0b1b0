//! What goes on beside a worker's steps: listening to the supervisor, renewing the lease, and ending a git that hangs.

use std::io::{self, BufRead};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::commands::run::job::{Job, JobPulse};
use crate::model::time::Span;
use crate::platform::process_tree;

const PULSE_EVERY: Duration = Duration::from_millis(300);
const LONGEST_RENEWAL: Duration = Duration::from_secs(30);
/// After a stop, a step of git's has this long to end by itself. After twice as long the worker just exits.
const LAST_STEP: Duration = Duration::from_secs(15);

/// When the supervisor said each thing.
#[derive(Default)]
struct Heard {
    stop_agent: OnceLock<Instant>,
    stop: OnceLock<Instant>,
}

pub struct Minder {
    heard: Arc<Heard>,
    pulse: Mutex<JobPulse>,
    /// When a step last showed that it is watching over its own program.
    last_watched: Mutex<Instant>,
    timeout: Span,
}

impl Minder {
    pub fn listen(timeout: Span) -> Self {
        let heard = Arc::new(Heard::default());
        let shared = Arc::clone(&heard);
        std::thread::spawn(move || {
            for _ in io::stdin().lock().lines().map_while(io::Result::ok) {
                shared.stop_agent.get_or_init(Instant::now);
            }
            shared.stop.get_or_init(Instant::now);
        });
        Self { heard, pulse: Mutex::default(), last_watched: Mutex::new(Instant::now()), timeout }
    }

    pub fn while_minding<T>(&self, job: &Job, work: impl FnOnce() -> T) -> T {
        let (running, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || self.mind(job, &ended));
            let _running = running;
            work()
        })
    }

    fn mind(&self, job: &Job, ended: &Receiver<()>) {
        let mut next_renewal = Instant::now();
        while ended.recv_timeout(PULSE_EVERY) == Err(RecvTimeoutError::Timeout) {
            self.end_what_hangs();
            // While the store does not answer, the work goes on.
            if let Ok(pulse) = job.pulse() {
                *self.pulse.lock() = pulse;
            }
            if next_renewal <= Instant::now()
                && let Ok(lease) = job.renew()
            {
                next_renewal = Instant::now() + (lease.duration() / 3).min(LONGEST_RENEWAL);
            }
        }
    }

    /// A hook of git's may never end, and a landing's turn may never come.
    fn end_what_hangs(&self) {
        let since_stop = self.heard.stop.get().map(Instant::elapsed).unwrap_or_default();
        let is_overdue = self.last_watched.lock().elapsed() > self.timeout.duration().max(LAST_STEP);
        if is_overdue || since_stop > LAST_STEP {
            process_tree::end_descendants();
            self.note_watching();
        }
        if since_stop > 2 * LAST_STEP {
            std::process::exit(1);
        }
    }

    pub fn note_watching(&self) {
        *self.last_watched.lock() = Instant::now();
    }

    /// Whether the run has stopped, or the task is lost.
    pub fn must_stop(&self) -> bool {
        self.heard.stop.get().is_some() || self.pulse.lock().is_lost
    }

    /// How long ago the agent alone was told to stop, if it was.
    pub fn since_agent_should_stop(&self) -> Option<Duration> {
        self.heard.stop_agent.get().map(Instant::elapsed)
    }

    pub fn pulse(&self) -> JobPulse {
        self.pulse.lock().clone()
    }
}
