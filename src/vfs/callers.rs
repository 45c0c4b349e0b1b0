//! Who a request comes from. Finding that out reads the store and `/proc`, so no lock may be held meanwhile.

use std::sync::Arc;

use crate::commands::{Runner, Target};
use crate::model::problem::Outcome;
use crate::model::session::Clues;
use crate::model::session::machine::Process;
use crate::model::{Error, Result};
use crate::platform::{Pid, Processes, Thread};
use crate::store::Reader;
use crate::tree::File;
use crate::view::View;

pub struct Callers {
    /// The runner of a request that comes from no session.
    pub anonymous: Arc<Runner>,
    pub processes: Box<dyn Processes>,
}

/// A process is identified by its name too, because `bash -c` runs its last command under its own pid.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NamedProcess {
    pub pid: Pid,
    pub name: String,
}

pub struct ProcessClues<'a> {
    processes: &'a dyn Processes,
    pid: Option<Pid>,
}

impl Clues for ProcessClues<'_> {
    fn ancestors(&self, hosts: &[&Process]) -> Vec<Process> {
        self.pid.map(|pid| self.processes.ancestors(pid, hosts)).unwrap_or_default()
    }

    fn ids(&self) -> Vec<String> {
        self.pid.map(|pid| self.processes.session_ids(pid)).unwrap_or_default()
    }
}

impl Callers {
    /// `None` for a caller that cannot be seen.
    pub fn pid(&self, thread: Thread) -> Option<Pid> {
        self.processes.pid(thread)
    }

    pub fn process(&self, thread: Thread) -> NamedProcess {
        self.named(self.pid(thread))
    }

    pub fn named(&self, pid: Option<Pid>) -> NamedProcess {
        match pid {
            Some(pid) => NamedProcess { pid, name: self.processes.name(pid) },
            None => NamedProcess { pid: Pid::UNSEEN, name: String::new() },
        }
    }

    pub fn clues(&self, pid: Option<Pid>) -> ProcessClues<'_> {
        ProcessClues { processes: &*self.processes, pid }
    }

    /// The runner for the caller's session, and what `read` finds for that caller in the same snapshot.
    pub fn trace_and_read<T>(
        &self,
        pid: Option<Pid>,
        read: impl FnOnce(&Reader) -> T,
    ) -> Result<(Arc<Runner>, T)> {
        let (runner, found) = self.anonymous.traced_and_read(&self.clues(pid), read)?;
        Ok((Arc::new(runner), found))
    }

    /// The runner for the caller's session.
    pub fn runner_for(&self, thread: Thread) -> Result<Arc<Runner>> {
        let (runner, ()) = self.trace_and_read(self.pid(thread), |_| ())?;
        Ok(runner)
    }

    /// The same for a write. If the store fails here, `errors` names the file.
    pub fn writer_of(&self, thread: Thread, file: &File) -> Result<Arc<Runner>> {
        self.runner_for(thread).map_err(|error| refuse(&self.anonymous, file, error))
    }

    /// The same for a read. Only `resume` depends on the reader's session.
    pub fn reader_of(&self, thread: Thread, file: &File) -> Result<Arc<Runner>> {
        match file {
            File::View(View::Resume) => self.runner_for(thread),
            _ => Ok(Arc::clone(&self.anonymous)),
        }
    }

    /// The runner that records this error of the caller's. A store that has just failed is not asked again.
    pub fn reporter(&self, thread: Thread, error: &Error) -> Arc<Runner> {
        if error.kind.is_system_failure() {
            return Arc::clone(&self.anonymous);
        }
        self.runner_for(thread).unwrap_or_else(|_| Arc::clone(&self.anonymous))
    }
}

/// Puts the error in `errors`, and returns it.
pub fn refuse(runner: &Runner, file: &File, error: Error) -> Error {
    runner.report(Outcome::Refused, Target::file(file), error)
}
