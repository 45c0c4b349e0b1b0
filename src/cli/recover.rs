//! `recover`. It is never relayed to the mount: this process writes every file, so a sandbox still holds.

use super::output::Output;
use super::project::{Project, current_dir};
use crate::commands::work::recover::Recover;
use crate::model::{Kind, Result, text};
use crate::platform::now;

pub fn run(project: &Project, command: Recover, output: &Output) -> Result<()> {
    let workspace = project.workspace()?;
    if command.only_lists() {
        return output.view(&workspace.list(command.limit, now())?);
    }
    let report = command.run_in(&workspace, &current_dir()?, now(), || project.open_unchanged())?;
    output.view(&report)?;
    match report.files.iter().filter(|file| file.outcome.is_failure()).count() {
        0 => Ok(()),
        missing => {
            let cause = format!("{} did not come back", text::count(missing, "file"));
            Err(Kind::NotFound.because(cause, "see why in the list of files"))
        }
    }
}
