//! Ordinary programs on a real mount, on whichever engine is under test.

mod descriptors;
mod reading;
mod removing;
mod saving;
mod watching;

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal};

use crate::harness::{Project, eventually};

/// A script that runs beside the test. Dropping it ends its whole process group.
pub struct Background {
    child: Child,
    output: PathBuf,
}

impl Background {
    /// Starts it at the top of the work tree.
    pub fn start(project: &Project, script: &str) -> Self {
        let output = project.scratch.path().join(format!("output-{:x}", fastrand::u64(..)));
        let file = fs::File::create(&output).unwrap();
        let mut bash = project.command("bash");
        bash.args(["-c", script]).process_group(0).stdin(Stdio::piped());
        Self { child: bash.stderr(file.try_clone().unwrap()).stdout(file).spawn().unwrap(), output }
    }

    pub fn output(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    #[track_caller]
    pub fn says(&self, text: &str) {
        eventually(text, || self.output().contains(text));
    }

    /// Lets a script that waits at `read` go on.
    pub fn resume(&mut self) {
        std::io::Write::write_all(self.child.stdin.as_mut().unwrap(), b"\n").unwrap();
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}
