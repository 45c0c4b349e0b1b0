//! A task's code in the store: keeping its commits, and saying at its closing what has not landed.

pub mod clues;

use std::collections::HashSet;

use crate::model::code::{COMMITS, Code, Depth, LeftBehind, TaskCommit};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::work::WorkPath;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::store::Tx;

/// Asks git about the task's code, and stores the commits that it finds. `None` if git did not answer.
pub fn examine(tx: &mut Tx, task: &TaskIndexRow, depth: Depth) -> Result<Option<Code>> {
    let code = tx.code_of(task.id, || Ok(Some(clues::of(tx, task, depth)?).filter(clues::shows_work)))?;
    if let Some(code) = &code {
        keep_commits(tx, task.id, code)?;
    }
    Ok(code)
}

/// An archived task gets them too, since one call may commit and close.
pub fn keep_commits(tx: &mut Tx, id: TaskId, code: &Code) -> Result<()> {
    if code.commits.is_empty() {
        return Ok(());
    }
    let before = tx.record(id)?;
    let mut after = before.clone();
    let examined: HashSet<&str> =
        code.commits.iter().chain(&code.replaced).map(|commit| commit.id.as_str()).collect();
    let is_examined = |json: &str| {
        serde_json::from_str(json).is_ok_and(|old: TaskCommit| examined.contains(old.id.as_str()))
    };
    after.values.retain(|name, json| !name.starts_with(COMMITS) || !is_examined(json));
    for of_one_second in code.commits.chunk_by(|one, next| one.authored == next.authored) {
        for (place, commit) in of_one_second.iter().enumerate() {
            after.set(&commit.value_name(place), serde_json::to_string(commit).ok());
        }
    }
    tx.apply_record(&before, &after)
}

/// Why a task cannot count as landed.
pub(super) struct Unlanded {
    /// `None` if git did not answer.
    pub work: Option<LeftBehind>,
    pub problem: Error,
}

/// For a task that is closing, and was worked on in `tree`. It also stores the task's commits.
pub(super) fn unlanded(
    tx: &mut Tx,
    task: &TaskIndexRow,
    tree: &str,
    has_landed: bool,
) -> Result<Option<Unlanded>> {
    let Some(mut code) = examine(tx, task, Depth::Place)? else {
        let fix = "see why `git status` is slow or fails, and close at most 50 tasks at once";
        let problem = Kind::Busy.because("git did not say whether its work has landed", fix);
        return Ok(Some(Unlanded { work: None, problem }));
    };
    if has_landed {
        code.target = None;
    }
    let Some(left) = code.left_behind(Some(tree)) else { return Ok(None) };
    Ok(Some(Unlanded { problem: explain(task.id, &code, &left), work: Some(left) }))
}

fn explain(id: TaskId, code: &Code, left: &LeftBehind) -> Error {
    let mut causes = Vec::new();
    let mut fixes = Vec::new();
    if !code.uncommitted.is_empty() {
        causes.push(format!("its work in {} is not committed", WorkPath::list(&code.uncommitted)));
        fixes.push(format!("commit that in {}", text::as_place(left.tree.as_deref().unwrap_or_default())));
    }
    if let Some(target) = &left.not_on {
        causes.push(format!(
            "its commits are on {}, and not on {}",
            text::as_name(left.place()),
            text::as_name(target)
        ));
        fixes.push(format!("run `crumbfs land {id}`, or have them merged"));
    }
    Kind::Busy.because(causes.join(", and "), fixes.join("; then "))
}
