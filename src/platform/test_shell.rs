//! The shell that runs a task's test.

use std::process::Command;

use super::system::programs;
use crate::model::proof::{pipes, verify};
use crate::model::{Kind, Result};

/// A command that fails before a pipe fails the whole.
pub fn strict_shell(script: &str) -> Result<Command> {
    match programs::bash() {
        Some(bash) => {
            let mut shell = Command::new(bash);
            shell.args(["-o", "pipefail"]).args(verify::shell_arguments(&pipes::for_bash(script)));
            Ok(shell)
        }
        None if pipes::has_pipe(script) => Err(Kind::Invalid.because(
            "the command has a pipe, and without bash a failure before a pipe would count as a pass",
            "install bash, or take the pipe out of the command",
        )),
        None => Ok(programs::shell(script)),
    }
}
