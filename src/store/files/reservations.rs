//! What open files have been promised and have yet to save. Every mount and command of the store respects it.
//!
//! Reservations are read and changed only under the write lock. A server keeps them in a row. For SQLite they are
//! in a file beside the store, so that a save stays one transaction. Each ends by itself, so that one of a mount
//! that died holds nobody up.

use std::collections::BTreeMap;
use std::fs;

use serde::{Deserialize, Serialize};

use crate::model::graph::loops::Link;
use crate::model::time::{Span, Time};
use crate::model::{Error, Result};
use crate::store::Tx;

const NAME: &str = "reservations";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reservation {
    /// The path of a file that was created exclusively.
    pub path: Option<String>,
    /// The links that its save will make.
    pub links: Vec<Link>,
}

impl Reservation {
    /// How long it lasts unless it is made again.
    pub const LIFE: Span = Span(6);
}

/// By token, each with the time at which it was made.
type Reservations = BTreeMap<u64, (Time, Reservation)>;

impl Tx<'_> {
    pub fn reservations(&self) -> Result<Vec<Reservation>> {
        Ok(self.load_reservations()?.into_values().map(|(_, reservation)| reservation).collect())
    }

    /// Makes, replaces or ends the reservation of this token.
    pub fn set_reservation(&mut self, token: u64, reservation: Option<&Reservation>) -> Result<()> {
        let mut all = self.load_reservations()?;
        all.remove(&token);
        all.extend(reservation.map(|reservation| (token, (self.now, reservation.clone()))));
        let json = serde_json::json!(all).to_string();
        match self.database.engine.file_beside(NAME) {
            None => self.set_meta(NAME, &json),
            Some(file) if all.is_empty() => fs::remove_file(file).or(Ok(())),
            Some(file) => fs::write(&file, json)
                .map_err(|error| Error::io(format_args!("write {}", file.display()), &error)),
        }
    }

    fn load_reservations(&self) -> Result<Reservations> {
        let json = match self.database.engine.file_beside(NAME) {
            None => self.meta(NAME)?,
            Some(file) => fs::read_to_string(file).ok(),
        };
        let mut all: Reservations =
            json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        // The clock may have been set back.
        all.retain(|_, (made, _)| {
            (made.minus(Reservation::LIFE)..made.plus(Reservation::LIFE)).contains(&self.now)
        });
        Ok(all)
    }
}
