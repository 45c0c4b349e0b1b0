//! A machine and its processes, as a store records them.

use serde::{Deserialize, Serialize};

use crate::model::time::Time;

/// One run of a program. A process id is given out again, so its start time is part of its identity.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// By the system's own clock for that. It is only compared for equality.
    pub started: u64,
    /// Not part of its identity, because a process can rename itself.
    pub command: String,
}

impl PartialEq for Process {
    fn eq(&self, other: &Self) -> bool {
        (self.pid, self.started) == (other.pid, other.started)
    }
}

/// Where a process id has its meaning. A part that cannot be read is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MachineId {
    /// It stays the same after a reboot.
    pub name: String,
    /// It differs after a reboot. Containers share it.
    pub boot: String,
    /// It differs in a container or a sandbox.
    pub namespace: String,
}

impl MachineId {
    /// Whether a process id means the same on both.
    pub fn shares_processes_with(&self, other: &Self) -> bool {
        !self.namespace.is_empty() && (&self.boot, &self.namespace) == (&other.boot, &other.namespace)
    }

    pub fn is_another_boot_of(&self, other: &Self) -> bool {
        let is_known = [&self.name, &self.boot, &other.boot].iter().all(|part| !part.is_empty());
        is_known && self.name == other.name && self.boot != other.boot
    }
}

/// A reading of a clock that stops while its machine sleeps.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uptime {
    /// Readings of different clocks cannot be compared.
    pub clock: String,
    pub millis: i64,
}

/// A time, recorded so that neither sleep nor setting the clock changes how long ago it was.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    pub at: Time,
    pub uptime: Option<Uptime>,
}

impl Moment {
    /// Its time as the clock of `now` counts it. That leaves out the machine's sleep since, and any change of its clock.
    pub fn on_clock_of(&self, now: &Self) -> Time {
        /// The two clocks are not read at the same instant.
        const JITTER_MILLIS: u64 = 2000;
        let (Some(then), Some(uptime)) = (&self.uptime, &now.uptime) else { return self.at };
        let moved = Time(now.at.0.saturating_sub(uptime.millis.saturating_sub(then.millis)));
        let has_drifted = then.clock == uptime.clock && moved.0.abs_diff(self.at.0) > JITTER_MILLIS;
        if has_drifted { moved } else { self.at }
    }
}
