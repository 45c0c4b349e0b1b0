//! Each thing that a user can do, as a function of a transaction that it neither begins nor commits.
//! Every rule about what may change lives here, so the mount, the CLI and MCP cannot disagree.

pub mod claim;
pub mod code;
pub mod config;
pub mod graph;
pub mod history;
pub mod memory;
pub mod proof;
pub mod run;
pub mod session;
pub mod stale_copy;
pub mod task;

use crate::model::{Error, Kind, Result, TaskId};
use crate::store::Tx;

/// Whether a save replaces the current value or adds to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Replace,
    Append,
}

/// Whether to skip the checks that protect other agents' work: the claim check, unmet needs and outstanding
/// children. For a person it also skips the proof that closing a task needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Force {
    No,
    Yes,
}

impl From<bool> for Force {
    fn from(force: bool) -> Self {
        if force { Self::Yes } else { Self::No }
    }
}

/// The error for an empty save. `failed-command > progress` looks just like a deliberate empty save, so
/// neither may empty the file.
pub fn blank(name: &str) -> Error {
    Kind::Blank.because(
        format!("nothing was written, so {name} keeps its value"),
        "check the command that should have written it; rm clears a file",
    )
}

/// For a save that leaves nothing but white space in a file that had text. `echo "$(failed-command)" > f` does
/// that, but so may a program on purpose.
fn warn_of_blanking(tx: &mut Tx, path: String, task: Option<TaskId>) -> Result<()> {
    let warning = Kind::Blank.because(
        "this save left the file blank, as a failed command does",
        format!(
            "if that was not meant, run `crumbfs undo {}`; the old text is under .history/{path}",
            tx.next_seq()?
        ),
    );
    tx.warn(path, task, warning)
}
