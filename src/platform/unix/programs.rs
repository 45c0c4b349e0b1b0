//! Starting and ending other programs.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, getpgrp, getpid};

use crate::model::proof::verify;
use crate::model::text;
use crate::platform::system::processes::{close_inherited_files, own_file};

/// A program that the user named, which is looked for as their shell would.
pub fn named(program: impl AsRef<OsStr>) -> Command {
    Command::new(program)
}

/// Each file of this name on `PATH`.
pub fn on_path(program: &str) -> Vec<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders).map(|folder| folder.join(program)).filter(|file| file.is_file()).collect()
}

/// Another run of this very release.
pub fn this_one() -> io::Result<Command> {
    let mut command = Command::new(own_file()?);
    command.arg0("crumbfs");
    Ok(command)
}

pub fn bash() -> Option<PathBuf> {
    on_path("bash").into_iter().next()
}

/// Runs a command line. Of several lines, the first that fails ends it.
pub fn shell(script: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(verify::shell_arguments(script));
    shell
}

/// `editor` is a command line, such as `code --wait`.
pub fn editor(editor: Option<&str>, file: &Path) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{} \"$1\"", editor.unwrap_or("vi")), "sh"]).arg(file);
    shell
}

/// What a user types to set a variable.
pub fn setting_variable(name: &str, value: &str) -> String {
    format!("export {name}={}", text::shell_word(value))
}

/// As a shell gives it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// So that [`kill_group`] can end it with all that it starts.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// The same, and it can neither prompt nor be ended with this process's terminal.
pub fn without_terminal(command: &mut Command) -> &mut Command {
    // SAFETY: `setsid` is one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) }
}

/// The program cannot open the terminal to prompt there. It stays in this process's group, so Ctrl-C still ends it.
pub fn deny_terminal(command: &mut Command) {
    let detach = || {
        if let Ok(terminal) = rustix::fs::open(c"/dev/tty", OFlags::RDWR | OFlags::CLOEXEC, Mode::empty()) {
            // SAFETY: this request takes no argument.
            unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCNOTTY as _) };
        }
        Ok(())
    };
    // SAFETY: it makes three system calls and allocates nothing, which is safe between fork and exec.
    unsafe { command.pre_exec(detach) };
}

pub fn kill_group(leader: u32) {
    let leader = i32::try_from(leader).ok().and_then(Pid::from_raw);
    let _ = leader.map(|leader| rustix::process::kill_process_group(leader, Signal::KILL));
}

/// Ends all that this process has started, and perhaps this process too. It must be in its own group.
pub fn kill_own_group() {
    let _ = (getpgrp() == getpid()).then(|| rustix::process::kill_current_process_group(Signal::KILL));
}

/// Lets go of the terminal and of inherited files. Call it before anything is opened.
pub fn become_daemon() {
    let _ = rustix::process::setsid();
    // Left open, a pipe would keep whoever started this process waiting for its end.
    close_inherited_files();
}

pub fn close_output() {
    let _ = File::options().write(true).open("/dev/null").map(rustix::stdio::dup2_stdout);
}

/// Makes the terminal act on escape sequences. Returns whether it does.
pub fn enable_escape_sequences() -> bool {
    std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}
