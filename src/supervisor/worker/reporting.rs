//! A worker's standard output.

use std::io::{self, Write};

use crate::supervisor::protocol::WorkerReport;

/// The supervisor may be gone, and the attempt must still be ended in good order.
pub fn report(report: WorkerReport) {
    let _ = writeln!(io::stdout(), "{}", serde_json::to_string(&report).unwrap_or_default());
}
