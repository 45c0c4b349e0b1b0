//! `land`: running a task's test for it. As with `verify`, no other front end may.

use std::path::Path;

use super::verify;
use crate::cli::output::Output;
use crate::commands::Runner;
use crate::commands::code::land::{Land, LandArguments};
use crate::commands::verify::VerifyStep;
use crate::model::{Result, TaskId};

pub fn run(runner: &Runner, arguments: LandArguments, output: &Output) -> Result<()> {
    let lease = runner.read(|reader| Ok(reader.lease_settings()?.lease))?;
    let run_script = |task: TaskId, script: &str, folder: &Path| {
        let renew = || runner.run(VerifyStep::Renew(task)).map(drop);
        verify::execute(script, folder, lease, renew, output).map(|(exit_code, _)| exit_code)
    };
    let landed = runner.run(Land { arguments, run_script: &run_script })?;
    output.warnings(&runner.take_warnings());
    output.view(&landed)
}
