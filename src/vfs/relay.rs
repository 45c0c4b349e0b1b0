//! The command file. A sandbox may let a process write to the mount and not to the store. The CLI then
//! writes its request to this file, and reads the result back through the same descriptor.

use super::Vfs;
use super::handle::{Handle, HandleState};
use super::snapshot::Snapshot;
use crate::commands::{Relay, Relayed};
use crate::model::session::machine::Process;

impl Vfs {
    pub fn with_relay(self, relay: Relay) -> Self {
        Self { relay: Some(relay), ..self }
    }

    /// Runs the request at the first read after it was written.
    pub(super) fn answer(&self, handle: &Handle, state: &mut HandleState) {
        let request = state.draft.take_all();
        let Some(relay) = self.relay.filter(|_| !request.is_empty()) else { return };
        let clues = |hosts: &[&Process]| {
            handle.opener.map(|pid| self.processes.clues(pid, hosts)).unwrap_or_default()
        };
        let sender = handle.opener.map(|pid| pid.0);
        let reply = relay(Relayed { request: &request, runner: &self.runner, sender, clues: &clues });
        state.snapshot = Some(Snapshot::new(reply, 0));
    }
}
