//! Ticking a plan's boxes for the tasks that are done here. No other byte changes.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::apply::Applied;
use super::batch::{Batch, Issue};
use super::formats::plan;
use super::report::ImportReport;
use crate::exchange::source::{fingerprint, import_state};
use crate::model::proof::criteria::TICKS;
use crate::model::task::definition::STATUS;
use crate::model::task::state::Status;
use crate::model::{Error, Kind, Result, text};
use crate::ops::graph::parents;
use crate::platform::{Existing, files, write_whole};
use crate::store::Tx;

/// The plan's file and its text, if it is one that can be written back.
fn check(batch: &Batch) -> Result<(&PathBuf, &str)> {
    let refuse = |cause: String, fix: &str| Err(Kind::Invalid.because(cause, fix));
    match (&batch.path, batch.plan_bytes.as_deref().map(str::from_utf8)) {
        (Some(path), Some(Ok(source))) => Ok((path, source)),
        (Some(path), Some(Err(_))) => refuse(format!("{} is UTF-16", path.display()), "save it as UTF-8"),
        (None, Some(_)) => refuse("a pipe cannot be written back".to_owned(), "name the plan's file"),
        (_, None) => refuse(
            format!("--write-back ticks the boxes of a Markdown plan, and this is {}", batch.format.name),
            "import it without that flag",
        ),
    }
}

/// The tasks remember the ticks, so that the next import does not take them for
/// news from the source and close a task that was reopened since. The file is saved before they are committed: a tick
/// that they do not remember is still true.
pub fn tick(
    tx: &mut Tx,
    batch: &Batch,
    applied: &Applied,
    dry_run: bool,
    report: &mut ImportReport,
) -> Result<()> {
    let (path, source) = check(batch)?;
    let mut lines = Vec::from_iter(text::raw_lines(source).map(str::to_owned));
    for (index, (issue, id)) in batch.issues.iter().zip(&applied.ids).enumerate() {
        if issue.status.is_closed() || applied.doubtful.contains(&index) {
            continue;
        }
        let before = tx.record(*id)?;
        // A box that has merely closed with its last task is ticked only if the plan makes it their sum.
        let is_said = issue.closes_with_children || !parents::has_closed_by_itself(&before.state());
        if before.state().status != Status::Done || !is_said {
            continue;
        }
        let mut state = import_state(&before).unwrap_or_default();
        let done = fingerprint(Status::Done.name());
        // An empty box has been added beside one that was ticked, so the work is asked for again.
        if state.parts.get(STATUS) == Some(&done) && has_ticked_box(issue, &lines) {
            continue;
        }
        let mut has_box = false;
        for number in issue.line.iter().chain(&issue.other_lines) {
            if let Some((mark, line)) =
                lines.get_mut(number - 1).and_then(|line| Some((plan::find_box(line)?, line)))
            {
                line.replace_range(mark, "x");
                has_box = true;
            }
        }
        if !has_box {
            if !issue.closes_with_children {
                report.warn(issue, format_args!("#{id} is done, but has no box to tick"));
            }
            continue;
        }
        let mut after = before.clone();
        state.parts.insert(STATUS.to_owned(), done);
        state.save_in(&mut after);
        tx.apply_record(&before, &after)?;
        report.ticked += 1;
    }
    let ticked = lines.concat();
    if dry_run || ticked == source { Ok(()) } else { save(path, source, &ticked) }
}

fn has_ticked_box(issue: &Issue, lines: &[String]) -> bool {
    let mut own = issue.line.iter().chain(&issue.other_lines).filter_map(|number| lines.get(number - 1));
    own.any(|line| plan::find_box(line).is_some_and(|mark| TICKS.contains(&line[mark].trim())))
}

fn save(path: &Path, before: &str, after: &str) -> Result<()> {
    let failed = |error| Error::io(format_args!("write {}", path.display()), &error);
    // A rename would replace even a file that is read-only.
    let old = File::options().append(true).open(path).and_then(|file| file.metadata()).map_err(failed)?;
    write_whole(path, Existing::Replace, |draft| {
        draft.as_file().write_all(after.as_bytes()).map_err(failed)?;
        files::copy_owner(&old, draft.as_file());
        draft.as_file().set_permissions(old.permissions()).map_err(failed)?;
        match [before.as_bytes(), after.as_bytes()].contains(&fs::read(path).map_err(failed)?.as_slice()) {
            true => Ok(()),
            false => {
                Err(Kind::Busy
                    .because(format!("{} changed during its import", path.display()), "run this again"))
            }
        }
    })
}
