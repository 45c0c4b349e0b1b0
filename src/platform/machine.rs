//! This machine: its identity, and what can be proved of its processes and folders.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use super::system;
use crate::model::session::machine::{MachineId, Process};
use crate::model::time::Time;

pub trait Machine: Send + Sync {
    fn id(&self) -> &MachineId;

    fn booted_at(&self) -> Time;

    /// True only with proof. The process must be one of this namespace.
    fn has_died(&self, process: &Process) -> bool;

    /// True only with proof.
    fn has_vanished(&self, folder: &str) -> bool;
}

pub struct ThisMachine;

impl Machine for ThisMachine {
    fn id(&self) -> &MachineId {
        static ID: LazyLock<MachineId> = LazyLock::new(system::machine::id);
        &ID
    }

    fn booted_at(&self) -> Time {
        Time(jiff::Timestamp::now().as_millisecond() - system::machine::millis_since_boot())
    }

    fn has_died(&self, process: &Process) -> bool {
        system::processes::has_died(process)
    }

    fn has_vanished(&self, folder: &str) -> bool {
        // A path that was not UTF-8 has been altered, so it names no folder. Windows and WSL share a host name, and
        // neither takes the other's paths for absolute.
        let is_ours = !folder.contains(char::REPLACEMENT_CHARACTER) && Path::new(folder).is_absolute();
        is_ours && matches!(fs::exists(folder), Ok(false))
    }
}
