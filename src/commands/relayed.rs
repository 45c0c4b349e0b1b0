//! A request that another process of crumbfs has handed to the mount.

use super::Runner;
use crate::model::session::Clues;

/// Answers one, and returns the reply.
pub type Relay = fn(Relayed) -> Vec<u8>;

pub struct Relayed<'a> {
    pub request: &'a [u8],
    /// The mount's own. It has not been traced to the sender's session.
    pub runner: &'a Runner,
    /// The sending process, if the mount can see it.
    pub sender: Option<u32>,
    pub clues: &'a dyn Clues,
}
