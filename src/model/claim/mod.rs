//! A claim.

pub mod lease;
