//! Random numbers for ids.

use crate::model::{Kind, Result};

pub fn random() -> Result<u64> {
    getrandom::u64()
        .map_err(|error| Kind::Unavailable.because(format!("no random numbers: {error}"), "try again"))
}
