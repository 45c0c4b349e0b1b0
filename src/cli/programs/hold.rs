//! `hold`: renewing a lease for as long as a command runs.

use std::ffi::OsString;
use std::process::{Child, ExitCode};
use std::sync::mpsc;
use std::time::Duration;

use crate::cli::mount::relay::RelayRequest;
use crate::cli::output::Output;
use crate::cli::project::Project;
use crate::commands::Runner;
use crate::commands::claim::{Heartbeat, ShowLease};
use crate::model::time::Span;
use crate::model::{Error, Kind, Result};
use crate::platform::programs;

/// Ends with the command's own status. Losing the claim is reported, and does not stop the command.
pub fn run(
    runner: &Runner,
    project: &Project,
    task: String,
    command: &[OsString],
    output: &Output,
) -> Result<ExitCode> {
    let lease = runner.run(ShowLease { task })?;
    let renew = |runner: &Runner| {
        runner.run(Heartbeat { tasks: vec![lease.id.to_string()] }).map(drop).or_else(|error| {
            let words = ["crumbfs", "heartbeat", &lease.id.to_string()].map(OsString::from).into();
            let request = RelayRequest { words, agent: runner.caller().name.clone() };
            let relayed = (error.kind == Kind::StoreReadOnly)
                .then(|| request.send(&[], project, &Output::captured(false)));
            relayed.flatten().unwrap_or(Err(error))
        })
    };
    renew(runner)?;
    // Renew under the current holder's name, so that a later holder's lease is never renewed by mistake.
    let holder = runner.acting_as(runner.run(ShowLease { task: lease.id.to_string() })?.holder.as_deref())?;
    let (program, arguments) = command
        .split_first()
        .ok_or_else(|| Kind::Invalid.because("there is no command", "give one after --"))?;
    let failed = |error| Error::io(format_args!("run {}", program.display()), &error);
    let child = programs::named(program).args(arguments).spawn().map_err(failed)?;
    wait(child, lease.length, || renew(&holder), output).map(ExitCode::from)
}

/// Returns the child's exit code as a shell gives it. Until then it renews a lease of this length.
pub fn wait(mut child: Child, lease: Span, renew: impl Fn() -> Result<()>, output: &Output) -> Result<u8> {
    let (sender, finished) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait()));
    let mut has_warned = false;
    loop {
        if let Ok(status) = finished.recv_timeout(Duration::from_millis(lease.millis().unsigned_abs() / 3)) {
            return status
                .map(programs::exit_code)
                .map_err(|error| Error::io("wait for the command", &error));
        }
        if let Err(error) = renew()
            && !std::mem::replace(&mut has_warned, true)
        {
            output.error(&error);
        }
    }
}
