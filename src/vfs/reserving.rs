//! Promises that an open file has been given before its save: a new name, or links that make no loop.

use super::Vfs;
use super::handle::{Handle, HandleState, Reserved};
use crate::commands::WriteKind;
use crate::model::time::Span;
use crate::store::{Reservation, Tx};

const RENEW_AFTER: Span = Span(Reservation::LIFE.0 / 3);

impl Vfs {
    /// For a draft that will not be saved.
    pub(super) fn end_reservation(&self, handle: &Handle, state: &mut HandleState) {
        if let Some(reserved) = state.reserved.take() {
            // Failing that, it runs out.
            let _ = handle.runner.transact(WriteKind::Renewal, |tx| reserved.end(tx));
        }
    }

    pub(super) fn renew_reservations(&self) {
        for (_, handle) in self.handles_where(|handle| handle.identity.write || handle.is_creating) {
            let Some(mut state) = handle.state.try_lock() else { continue };
            let Some(reserved) =
                state.reserved.as_mut().filter(|reserved| reserved.at.plus(RENEW_AFTER) <= self.now())
            else {
                continue;
            };
            let renew = |tx: &mut Tx| Reserved::make(tx, Some(reserved), reserved.what.clone());
            if let Ok(renewed) = handle.runner.transact(WriteKind::Renewal, renew) {
                *reserved = renewed;
            }
        }
    }
}
