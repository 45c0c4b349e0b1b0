//! Starting and ending other programs.

use std::ffi::OsStr;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

use super::processes;
use crate::model::proof::verify;
use crate::model::text;

/// A program that the user named, which is looked for as their shell would. `npm` is `npm.cmd`.
pub fn named(program: impl AsRef<OsStr>) -> Command {
    which::which(&program).map_or_else(|_| Command::new(program), Command::new)
}

/// Each file of this name on `PATH`.
pub fn on_path(program: &str) -> Vec<PathBuf> {
    which::which_all(program).into_iter().flatten().collect()
}

/// Another run of this very release.
pub fn this_one() -> io::Result<Command> {
    std::env::current_exe().map(Command::new)
}

/// Git for Windows brings an `sh`, and by default keeps it off the path.
fn find_sh() -> Option<PathBuf> {
    let beside_git = || {
        let git = which::which("git").ok()?;
        git.ancestors().skip(2).take(2).map(|top| top.join(r"bin\sh.exe")).find(|sh| sh.is_file())
    };
    beside_git().or_else(|| which::which("sh").ok())
}

/// The one beside `sh`. A `bash` on the path may be WSL's, which runs in another system.
pub fn bash() -> Option<PathBuf> {
    Some(find_sh()?.with_file_name("bash.exe")).filter(|bash| bash.is_file())
}

fn cmd(line: &str) -> Command {
    let mut cmd = Command::new("cmd");
    cmd.args(["/d", "/s", "/c"]).raw_arg(format!("\"{line}\""));
    cmd
}

/// Runs a command line. Of several lines, the first that fails ends it. A task's command is shared with other systems,
/// so it runs in `sh` if there is one.
pub fn shell(script: &str) -> Command {
    let Some(sh) = find_sh() else {
        return cmd(&text::join(text::lines(script).filter(|line| !line.trim().is_empty()), " && "));
    };
    let mut shell = Command::new(sh);
    shell.args(verify::shell_arguments(script));
    shell
}

/// `editor` is a command line, such as `code --wait`.
pub fn editor(editor: Option<&str>, file: &Path) -> Command {
    let mut cmd = cmd(&format!("{} \"%CRUMBFS_EDITED%\"", editor.unwrap_or("notepad")));
    // A `%` in the path itself would be expanded.
    cmd.env("CRUMBFS_EDITED", file);
    cmd
}

/// What a user types to set a variable, in PowerShell.
pub fn setting_variable(name: &str, value: &str) -> String {
    format!("$env:{name} = '{}'", value.replace('\'', "''"))
}

/// A code has 32 bits here, and a failure must not be cut down to 0.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}

/// So that [`kill_group`] can end it with all that it starts.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    without_terminal(command)
}

/// The same, and it can neither prompt nor be ended with this process's console.
pub fn without_terminal(command: &mut Command) -> &mut Command {
    // A child gets every handle that may be inherited, whatever its own output is. A host would then wait for the end
    // of a hook's output until that child had ended too.
    for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: it takes no pointer, and only fails for a handle that is not open.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    command.creation_flags(CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP)
}

/// A program keeps its console here, because with none Ctrl-C would not end it.
pub fn deny_terminal(_: &mut Command) {}

pub fn kill_group(leader: u32) {
    [leader].into_iter().chain(processes::descendants(leader)).for_each(processes::kill);
}

/// Ends all that this process has started.
pub fn kill_own_group() {
    processes::descendants(std::process::id()).into_iter().for_each(processes::kill);
}

/// Only a mount is a daemon.
pub fn become_daemon() {}

pub fn close_output() {}

/// Makes the console act on escape sequences. Returns whether it does.
pub fn enable_escape_sequences() -> bool {
    anstyle_query::windows::enable_ansi_colors() == Some(true)
}
