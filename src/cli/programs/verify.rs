//! `verify`: running a task's test in the caller's work tree. No other front end runs one, because they are all
//! outside an agent's sandbox.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;

use super::hold;
use crate::cli::input::secrets_in_environment;
use crate::cli::output::Output;
use crate::commands::verify::{Planned, VerifyStep};
use crate::git::Contents;
use crate::model::proof::pipes;
use crate::model::time::Span;
use crate::model::trail::keeping::{OUTPUT_BYTES, keepable_end};
use crate::model::{Error, Kind, Result, text};
use crate::platform::{programs, strict_shell};

/// A process that the command left running may keep its output open for ever.
const LAST_OUTPUT: Duration = Duration::from_millis(500);

const CUT_OFF: &str = "A command was ended early because a later one, such as `head`, stopped reading its output. \
    Nothing is recorded. Use `tail`, or take the pipe out.";

/// `step` runs each part that needs the store: looking up the command, renewing the lease, and recording the result.
pub fn run(
    task: String,
    typed: Vec<String>,
    step: impl Fn(VerifyStep) -> Result<Option<Planned>>,
    output: &Output,
) -> Result<ExitCode> {
    let no_plan =
        || Kind::Unavailable.because("the mount gave no command to run", "run `crumbfs mount` again");
    let planned = step(VerifyStep::Begin { task, typed })?.ok_or_else(no_plan)?;
    let (id, read) = (planned.task, || Contents::read(&planned.top, &planned.own_files));
    if let Some(tree) = &planned.work_elsewhere {
        output.note(format!(
            "crumbfs: task {id} is worked on in {}, and this tests the files here.",
            text::one_line(tree)
        ));
    }
    let before = planned.unrecorded.is_none().then(read).transpose()?;
    let (exit_code, printed) = execute(
        &planned.command,
        &planned.top,
        planned.lease,
        || step(VerifyStep::Renew(id)).map(drop),
        output,
    )?;
    let mut remark = planned.unrecorded.as_ref().map(|why| format!("It is not recorded: {why}."));
    let was_cut_off = exit_code == pipes::CUT_OFF && pipes::has_pipe(&planned.command);
    if was_cut_off {
        remark = Some(CUT_OFF.to_owned());
    } else if let Some(before) = before {
        let after = (exit_code == 0).then(read).transpose()?;
        remark = after.as_ref().and_then(|after| before.changed_in(after)).map(|file| {
            format!(
                "It does not count, because {} changed while it ran. Run it again. If the command always writes that file, \
                 add it to .gitignore.",
                file.display()
            )
        });
        let files = remark.is_none().then(|| after.unwrap_or(before).hash());
        step(VerifyStep::Record {
            task: id,
            command: planned.command.clone(),
            exit_code,
            files,
            output: keepable_end(&printed, OUTPUT_BYTES, &secrets_in_environment()),
        })?;
    }
    if output.json {
        let counts = exit_code == 0 && remark.is_none();
        output.either(&json!({ "task": id, "command": planned.command, "exit_code": exit_code, "passed": counts, "remark": remark }), "")?;
    } else {
        let result = match exit_code {
            0 => "passed".to_owned(),
            _ if was_cut_off => "proves nothing".to_owned(),
            _ => format!("failed with exit code {exit_code}"),
        };
        output.note(
            format!("crumbfs: verify {result} for task {id}. {}", remark.unwrap_or_default()).trim_end(),
        );
    }
    Ok(ExitCode::from(exit_code))
}

/// Returns the exit code, and the end of what it printed. With `--json` all of that goes to standard error.
pub fn execute(
    command: &str,
    folder: &Path,
    lease: Span,
    renew: impl Fn() -> Result<()>,
    output: &Output,
) -> Result<(u8, String)> {
    let shown = || -> Box<dyn Write + Send> {
        if output.json { Box::new(io::stderr()) } else { Box::new(io::stdout()) }
    };
    // A reader that has left, as `head` does, must not end the test.
    let _ = writeln!(shown(), "$ {}", text::printable(command));
    let mut shell = strict_shell(command)?;
    // Given a terminal, many test runners go into watch mode and never end.
    programs::deny_terminal(&mut shell);
    shell.current_dir(folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = shell.spawn().map_err(|error| Error::io("run the shell", &error))?;
    let (end, (open, closed)) = (Arc::new(Mutex::new(Vec::new())), mpsc::channel::<()>());
    let pass_on = |from: Box<dyn Read + Send>, to: Box<dyn Write + Send>| {
        let (end, open) = (Arc::clone(&end), open.clone());
        std::thread::spawn(move || (copy_keeping_end(from, to, &end), drop(open)));
    };
    child.stdout.take().into_iter().for_each(|pipe| pass_on(Box::new(pipe), shown()));
    child.stderr.take().into_iter().for_each(|pipe| pass_on(Box::new(pipe), Box::new(io::stderr())));
    drop(open);
    let exit_code = hold::wait(child, lease, renew, output)?;
    let _ = closed.recv_timeout(LAST_OUTPUT);
    let printed = String::from_utf8_lossy(&end.lock()).into_owned();
    Ok((exit_code, printed))
}

fn copy_keeping_end(mut from: impl Read, mut to: impl Write, end: &Mutex<Vec<u8>>) {
    let mut block = [0; 1 << 16];
    while let Ok(size @ 1..) = from.read(&mut block) {
        // `execute` takes this lock before it returns, so a slow reader still gets the block.
        let mut end = end.lock();
        let _ = to.write_all(&block[..size]).and_then(|()| to.flush());
        end.extend_from_slice(&block[..size]);
        let excess = end.len().saturating_sub(OUTPUT_BYTES * 4);
        end.drain(..excess);
        parking_lot::MutexGuard::unlock_fair(end);
    }
}
