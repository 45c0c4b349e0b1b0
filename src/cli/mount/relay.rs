//! Having the mount do something in this process's place: record a hook, or run a command for a sandbox.
//!
//! The mount's process is outside any sandbox. So it runs only commands that change nothing but the store, and
//! it never reads a file that they name. `resume` and `show` have it run git, which only reads.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, Seek, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cli::arguments::CliCommand;
use crate::cli::output::{Output, Printed};
use crate::cli::project::Project;
use crate::fuse::{self, Health};
use crate::model::task::name::COMMAND_FILE;
use crate::model::{Error, Kind, Result, text};
use crate::platform::{files, mounting};

/// A command of the CLI.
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
        Resume | Ready(_) | Show { .. } | List(_) | Search(_) | Stats(_) | Graph(_) | Log(_) | Errors(_) => {
            true
        }
        Trail(_) | Why(_) | History(_) | Memories(_) | Cat(_) | Ls(_) => true,
        Add(_) | Start(_) | Done(_) | Cancel(_) | Archive(_) | Restore(_) | Undo(_) => true,
        Claim(_) | Release(_) | Heartbeat(_) | Assign(_) | Reclaim(_) => true,
        Write(_) | Append(_) | Mkdir(_) | Rm(_) | Context(_) | Remember(_) | Forget(_) => true,
        _ => false,
    }
}

/// `None` if this store is not mounted. It waits for as long as the mount does not answer.
pub fn open_command_file(project: &Project) -> Option<io::Result<File>> {
    let mounted = mounting::mounts().into_iter().rfind(|mounted| mounted.path == project.mount_point)?;
    if !mounted.shows(&project.location) {
        return None;
    }
    Some(File::options().read(true).write(true).open(project.mount_point.join(COMMAND_FILE)))
}

/// The same, and also `None` for a mount that is dead or stuck.
fn open_if_healthy(project: &Project) -> Option<io::Result<File>> {
    match fuse::health(&project.mount_point) {
        Health::Answers(_) => open_command_file(project),
        Health::Absent | Health::Dead | Health::Unresponsive => None,
    }
}

/// Writes a line of JSON and the input that follows it, and reads the reply.
pub fn exchange<T: DeserializeOwned>(
    mut file: File,
    request: &impl Serialize,
    input: &[u8],
) -> io::Result<T> {
    file.write_all(&[&serde_json::to_vec(request)?, &b"\n"[..], input].concat())?;
    file.rewind()?;
    Ok(T::deserialize(&mut serde_json::Deserializer::from_reader(BufReader::new(file)))?)
}

/// A request, and its input.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8])> {
    let end = bytes.iter().position(|byte| *byte == b'\n').unwrap_or(bytes.len());
    let request = serde_json::from_slice(&bytes[..end]).map_err(|error| {
        Kind::Invalid.because(format!("this is not a command: {error}"), "use the crumbfs CLI")
    })?;
    Ok((request, bytes.get(end + 1..).unwrap_or_default()))
}

pub fn is_only_way_to_write(project: &Project) -> bool {
    project.location.file().is_some_and(|store| !files::is_writable(store))
        && open_if_healthy(project).is_some_and(|file| file.is_ok())
}

impl RelayRequest {
    /// Prints what the command printed, and returns its result. `None` if no mount of this store takes it.
    pub fn send(&self, input: &[u8], project: &Project, output: &Output) -> Option<Result<()>> {
        let file = match open_if_healthy(project)? {
            Err(error) if error.kind() == io::ErrorKind::ReadOnlyFilesystem => {
                return Some(Err(read_only_mount(project)));
            }
            opened => opened.ok()?,
        };
        Some(match exchange(file, self, input) {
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
