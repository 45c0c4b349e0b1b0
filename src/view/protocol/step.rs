//! The parts of a procedure. `resume` shows the opening and each brief, so they have no angle bracket, which one host
//! garbles.

pub struct Procedure {
    pub opening: &'static str,
    pub paths: &'static str,
    pub steps: [ProtocolStep; 7],
}

pub struct ProtocolStep {
    pub name: &'static str,
    pub brief: &'static str,
    pub detail: &'static str,
}
