//! Running git.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::model::{Error, Kind, Result, text};

/// crumbfs's own git commits need an author, and its output must not be quoted or coloured.
const SETTINGS: [&str; 4] =
    ["user.name=crumbfs", "user.email=crumbfs@localhost", "core.quotePath=false", "color.ui=never"];

/// Runs a git command in the work tree at `top`, gives it `input`, and returns what it printed.
pub fn run(top: &Path, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    let failed = |error| Error::io("run git", &error);
    let mut git = Command::new("git");
    git.arg("--no-optional-locks").args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    git.arg("-C").arg(top).args(arguments);
    let mut child =
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
    let pipe = child.stdin.take();
    let output = std::thread::scope(|scope| {
        scope.spawn(|| pipe.map(|mut pipe| pipe.write_all(input)));
        child.wait_with_output().map_err(failed)
    })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let message = text::join(String::from_utf8_lossy(&output.stderr).split_whitespace(), " ");
    Err(Kind::Unavailable.because(
        format!("git {} failed: {}", arguments.first().unwrap_or(&""), text::shorten(&message, 600)),
        "nothing is lost; check the network and your rights on the remote, then run this again",
    ))
}
