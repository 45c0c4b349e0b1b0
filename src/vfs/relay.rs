//! The command file. A sandbox may let a process write to the mount and not to the store. The CLI then
//! writes its request to this file, and reads the result back through the same descriptor.

use super::Vfs;
use super::handle::{Handle, HandleState};
use super::snapshot::Snapshot;
use crate::commands::Relay;
use crate::model::session::Identity;

impl Vfs {
    pub fn with_relay(self, relay: Relay) -> Self {
        Self { relay: Some(relay), ..self }
    }

    /// Runs the request at the first read after it was written.
    pub(super) fn answer(&self, handle: &Handle, state: &mut HandleState) {
        let request = state.draft.take_all();
        let Some(relay) = self.relay.filter(|_| !request.is_empty()) else { return };
        // The CLI prints a refusal's cause itself.
        let session =
            handle.runner.caller().session.clone().map(|session| Identity { uses_mount: false, ..session });
        state.snapshot = Some(Snapshot::new(relay(handle.runner.in_session(session).relayed(), &request), 0));
    }
}
