//! What `land` has done, and where the code of a closed task is.

use std::fmt;

use serde::Serialize;

use crate::model::code::{Landing, TaskCommit, short_id};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::Status;
use crate::model::{Result, TaskId, text};
use crate::store::Reader;

#[derive(Serialize)]
pub struct Landed {
    pub task: TaskId,
    #[serde(flatten)]
    pub landing: Landing,
    /// If not, the target had the work already.
    pub has_moved_target: bool,
}

impl fmt::Display for Landed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let verb = if self.has_moved_target { "has landed" } else { "was already" };
        writeln!(f, "Task {} {verb} {}. It is done.", self.task, text::one_line(&self.landing.describe()))
    }
}

/// For whoever builds on a closed task: what of its code their checkout lacks, and where that is.
pub fn missing_code(reader: &Reader, need: &TaskIndexRow) -> Result<Vec<String>> {
    if need.state.status != Status::Done {
        return Ok(Vec::new());
    }
    let proof = reader.proof(need)?.unwrap_or_default();
    let id = need.id;
    let mut lines = Vec::new();
    let last = TaskCommit::all_in(&reader.record(id)?).into_iter().rfind(|commit| !commit.is_only_named);
    if let Some(last) = last.filter(|last| reader.is_checked_out(last) == Some(false)) {
        let place = match (&proof.landed, &proof.left_behind) {
            (Some(landing), _) => landing.target.as_str(),
            (None, Some(left)) => left.place(),
            (None, None) => last.branch.as_deref().unwrap_or(short_id(&last.id)),
        };
        let merge = text::one_line(&text::shell_word(place)).into_owned();
        let mut line =
            format!("The code of task {id} is not in your checkout. It is on {}", text::as_name(place));
        if let Some(target) = proof.left_behind.as_ref().and_then(|left| left.not_on.as_ref()) {
            line += &format!(", and was not on {} when it was closed", text::as_name(target));
        }
        lines.push(format!("{line}: `git merge {merge}` brings it here."));
    }
    let left = proof.left_behind.filter(|left| left.uncommitted_files > 0);
    if let Some(tree) = left.and_then(|left| left.tree).filter(|tree| *tree != reader.caller.tree()) {
        lines.push(format!("Task {id} was closed with uncommitted files in {}.", text::as_place(&tree)));
    }
    Ok(lines)
}
