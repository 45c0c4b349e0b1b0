//! Having the mount run a command, when a sandbox keeps this process from the store.
//!
//! The mount's process is outside the sandbox. So it runs only commands that change nothing but the store, and
//! it never reads a file that they name. `resume` and `show` have it run git, which only reads.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};

use serde::{Deserialize, Serialize};

use crate::cli::arguments::CliCommand;
use crate::cli::output::{Output, Printed};
use crate::cli::project::Project;
use crate::fuse::{self, Health};
use crate::model::task::name::COMMAND_FILE;
use crate::model::{Error, Kind, Result, text};
use crate::platform::files;

/// A line of JSON, which the command's input follows.
#[derive(Serialize, Deserialize)]
pub struct RelayRequest {
    /// The whole command line.
    pub words: Vec<OsString>,
    pub agent: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct RelayReply {
    pub printed: Printed,
    pub result: Result<()>,
}

pub fn is_allowed(command: &CliCommand) -> bool {
    use CliCommand::*;
    match command {
        Edit(edit) => !edit.changes_nothing(),
        Roster(view) | Agents(view) | Inbox { watch: view, .. } => !view.watch,
        Note(_) | Block(_) | Reopen(_) | Ask(_) | Review(_) | Answer(_) | VerifyStep => true,
        Resume | Ready(_) | Show(_) | List(_) | Search(_) | Stats(_) | Graph(_) | Log(_) | Errors(_) => true,
        History(_) | Memories(_) | Cat(_) | Ls(_) => true,
        Add(_) | Start(_) | Done(_) | Cancel(_) | Archive(_) | Restore(_) | Undo(_) => true,
        Claim(_) | Release(_) | Heartbeat(_) | Assign(_) | Reclaim(_) => true,
        Write(_) | Append(_) | Mkdir(_) | Rm(_) | Context(_) | Remember(_) | Forget(_) => true,
        _ => false,
    }
}

/// `None` if this store is not mounted.
fn open_command_file(project: &Project) -> Option<io::Result<File>> {
    let Health::Answers(mounted) = fuse::health(&project.mount_point) else { return None };
    let open = || File::options().read(true).write(true).open(project.mount_point.join(COMMAND_FILE));
    mounted.shows(&project.location).then(open)
}

pub fn is_only_way_to_write(project: &Project) -> bool {
    project.location.file().is_some_and(|store| !files::is_writable(store))
        && open_command_file(project).is_some_and(|file| file.is_ok())
}

impl RelayRequest {
    /// The request, and its input.
    pub fn parse(bytes: &[u8]) -> Result<(Self, &[u8])> {
        let end = bytes.iter().position(|byte| *byte == b'\n').unwrap_or(bytes.len());
        let request = serde_json::from_slice(&bytes[..end]).map_err(|error| {
            Kind::Invalid.because(format!("this is not a command: {error}"), "use the crumbfs CLI")
        })?;
        Ok((request, bytes.get(end + 1..).unwrap_or_default()))
    }

    /// Prints what the command printed, and returns its result. `None` if no mount of this store takes it.
    pub fn send(&self, input: &[u8], project: &Project, output: &Output) -> Option<Result<()>> {
        let mut file = match open_command_file(project)? {
            Err(error) if error.kind() == io::ErrorKind::ReadOnlyFilesystem => {
                return Some(Err(read_only_mount(project)));
            }
            opened => opened.ok()?,
        };
        let mut exchange = || -> io::Result<RelayReply> {
            file.write_all(&[&serde_json::to_vec(self)?, &b"\n"[..], input].concat())?;
            file.rewind()?;
            let mut reply = Vec::new();
            file.read_to_end(&mut reply)?;
            Ok(serde_json::from_slice(&reply)?)
        };
        Some(match exchange() {
            Ok(RelayReply { printed, result }) => output.replay(&printed).and(result),
            Err(error) => Err(Kind::Unavailable.because(
                format!("the mount did not finish the command: {error}"),
                "see in `crumbfs log` whether it took effect, before you run it again",
            )),
        })
    }
}

fn read_only_mount(project: &Project) -> Error {
    let top = project.top.to_string_lossy();
    let top = text::shell_word(&top);
    Kind::StoreReadOnly.because(
        "neither the store nor the mount can be written from here, as in a sandbox that covers only a subfolder",
        format!("start the agent in {top}, or let it write there, as `codex --add-dir {top}` does"),
    )
}
