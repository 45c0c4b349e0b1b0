//! `crumbfs hook wake`: waiting for a person's reply to an idle session, and then waking it.

use std::env;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use super::run::HookRun;
use crate::cli::output::Output;
use crate::cli::project::Project;
use crate::commands::session::waking::{Vigil, Waiter};
use crate::hosts::as_own_notice;
use crate::hosts::waking::{WAKE_HOOK, WAKE_PROMPT, Waking};
use crate::model::Result;
use crate::platform::{processes, programs};

/// For a waiter that no host gives any input.
pub const SESSION_FLAG: &str = "--session";
const POLL: Duration = Duration::from_millis(500);
/// A store that does not answer for this many looks in a row may be gone for good.
const MAX_FAILURES: u32 = 1200;

fn waking_of(run: &HookRun) -> Option<Waking> {
    run.call.waking(|name| env::var(name).ok())
}

/// For a host that does not start the waiter itself.
pub fn start_beside(run: &HookRun, project: &Project) {
    if let (Some(Waking::ByCommand { program, .. }), Some(id)) = (waking_of(run), run.call.session_id())
        && !programs::on_path(program).is_empty()
    {
        project
            .background()
            .start(&["hook", WAKE_HOOK, run.call.host.name(), SESSION_FLAG, &id], Duration::ZERO);
    }
}

pub fn wait(run: &HookRun, output: &Output) -> ExitCode {
    wait_and_wake(run, output).unwrap_or(ExitCode::SUCCESS)
}

fn wait_and_wake(run: &HookRun, output: &Output) -> Result<ExitCode> {
    let (Some(waking), Some(id)) = (waking_of(run), run.call.session_id()) else {
        return Ok(ExitCode::SUCCESS);
    };
    let (Some(project), Some(process)) = (run.project()?, processes::this_one()) else {
        return Ok(ExitCode::SUCCESS);
    };
    let runner = project.open_quietly()?;
    let waiter = Waiter { runner: &runner, host: run.call.host.name(), session_id: &id, process };
    if !waiter.begin()? || !has_reply(&waiter, &project) {
        return Ok(ExitCode::SUCCESS);
    }
    let prompt = as_own_notice(WAKE_PROMPT);
    match waking {
        Waking::ByExitCode(code) => {
            let _ = output.raw(prompt.as_bytes());
            Ok(ExitCode::from(code))
        }
        Waking::ByCommand { program, arguments } => {
            let status = programs::named(program).args(arguments(&id, &prompt)).stdin(Stdio::null()).status();
            if !status.is_ok_and(|status| status.success()) {
                waiter.note_failure()?;
            }
            Ok(ExitCode::SUCCESS)
        }
    }
}

/// Returns `false` once there is nothing to wait for.
fn has_reply(waiter: &Waiter, project: &Project) -> bool {
    let mut failures = 0;
    while failures < MAX_FAILURES && project.location.file().is_none_or(|store| store.exists()) {
        match waiter.look() {
            Ok(Vigil::Wait) => failures = 0,
            Ok(vigil) => return vigil == Vigil::Wake,
            Err(_) => failures += 1,
        }
        std::thread::sleep(POLL);
    }
    false
}
