//! A promise that an open file has been given before its save: a new name, or links that make no loop.

use crate::commands::{Runner, WriteKind};
use crate::model::Result;
use crate::model::time::{Span, Time};
use crate::store::{self, Reservation, Tx};

const RENEW_AFTER: Span = Span(Reservation::LIFE.0 / 3);

#[derive(Clone)]
pub struct Reserved {
    token: u64,
    pub what: Reservation,
    at: Time,
}

impl Reserved {
    /// Makes a reservation in place of the `earlier` one.
    pub fn make(tx: &mut Tx, earlier: Option<&Self>, what: Reservation) -> Result<Self> {
        let token = match earlier {
            Some(earlier) => earlier.token,
            None => store::random()?,
        };
        tx.set_reservation(token, Some(&what))?;
        Ok(Self { token, what, at: tx.now })
    }

    pub fn end(&self, tx: &mut Tx) -> Result<()> {
        tx.set_reservation(self.token, None)
    }

    /// After a failure it is still due.
    pub fn renew_if_due(&mut self, runner: &Runner, now: Time) {
        if now < self.at.plus(RENEW_AFTER) {
            return;
        }
        let renewed = runner.transact(WriteKind::Renewal, |tx| Self::make(tx, Some(self), self.what.clone()));
        if let Ok(renewed) = renewed {
            *self = renewed;
        }
    }
}
