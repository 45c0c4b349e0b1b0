//! The hooks that crumbfs has. Each host maps its own events to them.

use strum::{EnumString, IntoStaticStr};

/// The first word after `crumbfs hook`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Hook {
    /// A session or a subagent starts.
    Start,
    Prompt,
    /// Before a tool call.
    Before,
    /// After a tool call, even one that failed.
    Tool,
    /// The end of a turn.
    Stop,
    /// A session or a subagent ends.
    End,
}
