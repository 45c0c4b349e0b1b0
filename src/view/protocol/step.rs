//! The parts of a procedure. `resume` shows the opening and each brief, so they have no angle bracket, which one host
//! garbles.

pub const COMPLETE: &str = "Complete";

pub struct Procedure {
    pub opening: &'static str,
    pub paths: &'static str,
    pub steps: [ProtocolStep; 7],
    /// Stands for the brief of [`COMPLETE`] in a project that needs reviews.
    pub completing_by_review: &'static str,
}

pub struct ProtocolStep {
    pub name: &'static str,
    pub brief: &'static str,
    pub detail: &'static str,
}
