//! Running a task's test, or the prepare command.

use std::path::Path;
use std::time::Instant;

use super::log::AttemptLog;
use super::minder::Minder;
use super::program::{self, Onlooker, Stream};
use super::reporting::report;
use crate::commands::run::job::stopped;
use crate::model::run::TASK_VARIABLE;
use crate::model::run::ending::ProgramEnd;
use crate::model::trail::keeping::OUTPUT_BYTES;
use crate::model::{Result, text};
use crate::platform::strict_shell;
use crate::supervisor::protocol::{Order, WorkerReport};

/// As `timeout` gives it.
const TIMED_OUT: u8 = 124;

/// Returns its exit code, and the end of what it printed with secrets masked.
pub fn run(
    script: &str,
    folder: &Path,
    order: &Order,
    minder: &Minder,
    log: &AttemptLog,
) -> Result<(u8, String)> {
    if minder.must_stop() {
        return Err(stopped());
    }
    log.add_heading(&format!("$ {script}"));
    report(WorkerReport::Doing(format!("$ {}", log.masked(script))));
    let mut shell = strict_shell(script)?;
    shell.current_dir(folder).env("PWD", folder).env(TASK_VARIABLE, order.job.task.to_string());
    let mut output = ScriptOutput { log, end: String::new() };
    let exit_code = match program::run(shell, String::new(), order.timeout, minder, &mut output)? {
        ProgramEnd::Exited(code) => code,
        ProgramEnd::TimedOut(limit) => {
            output.read_line(
                Stream::Errors,
                &format!("[crumbfs] it was still running after {limit}, and was stopped"),
            );
            TIMED_OUT
        }
        ProgramEnd::Stalled(_) | ProgramEnd::Limited | ProgramEnd::Stopped => return Err(stopped()),
    };
    log.flush();
    Ok((exit_code, log.masked_end(&output.end, OUTPUT_BYTES)))
}

struct ScriptOutput<'s> {
    log: &'s AttemptLog<'s>,
    end: String,
}

impl Onlooker for ScriptOutput<'_> {
    fn read_line(&mut self, _: Stream, line: &str) {
        self.log.add(line);
        self.end += line;
        self.end.push('\n');
        if self.end.len() > 8 * OUTPUT_BYTES {
            self.end = text::tail(&self.end, 4 * OUTPUT_BYTES).to_owned();
        }
    }

    fn look(&mut self, _: Instant) -> Option<ProgramEnd> {
        self.log.flush_if_due();
        None
    }
}
