//! A program with all that it starts, so that none of it is left behind. A process runs one such tree at a time.

use std::io;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::programs;
use crate::platform::system::offspring;

/// For a program to end by itself, so that git can drop its locks and a host can save its transcript.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(10);

pub struct ProcessTree {
    pub child: Child,
}

impl ProcessTree {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        offspring::bind_to_this_process(command);
        Ok(Self { child: programs::in_own_group(command).spawn()? })
    }

    /// `None` while the program itself runs.
    pub fn exit_code(&mut self) -> io::Result<Option<u8>> {
        offspring::reap_orphans(self.child.id());
        Ok(self.child.try_wait()?.map(programs::exit_code))
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        let group = Pid::from_child(&self.child);
        // An orphan that has left the group is among the descendants, and one that has stayed in it may not be.
        let _ = kill_process_group(group, Signal::TERM);
        end_descendants();
        let _ = kill_process_group(group, Signal::KILL);
        let _ = self.child.wait();
        offspring::reap_orphans(self.child.id());
    }
}

/// Ends all that this process has started, but for crumbfs's own daemons.
pub fn end_descendants() {
    end_all(|| offspring::descendants(std::process::id()));
}

/// Ends the processes that have this in their environment, where the system shows that.
pub fn end_marked(variable: &str, value: &str) {
    end_all(|| offspring::marked_with(variable, value));
}

/// It looks again after each signal, since a process may have started another.
fn end_all(find: impl Fn() -> Vec<u32>) {
    let send = |pids: &[u32], signal: Signal| {
        for pid in pids.iter().filter_map(|pid| Pid::from_raw(i32::try_from(*pid).ok()?)) {
            let _ = kill_process(pid, signal);
        }
    };
    let began = Instant::now();
    let mut left = find();
    send(&left, Signal::TERM);
    // Another user's process cannot be killed, and one that waits for a disk may not die.
    while !left.is_empty() && began.elapsed() < 2 * GRACE {
        std::thread::sleep(POLL);
        left = find();
        if began.elapsed() > GRACE {
            send(&left, Signal::KILL);
        }
    }
}
