//! Running git.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::model::{Error, Kind, Result, text};

/// crumbfs's own git commits need an author, and its output must not be quoted, coloured or shortened. Hooks are meant
/// for the project's code, and a sandboxed agent may have written them.
const SETTINGS: [&str; 6] = [
    "user.name=crumbfs",
    "user.email=crumbfs@localhost",
    "core.quotePath=false",
    "color.ui=never",
    "core.abbrev=40",
    "core.hooksPath=/dev/null",
];
/// Inside a git hook, these would point git at another repository than the one asked for.
const REDIRECTIONS: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

pub(super) fn git() -> Command {
    let mut git = Command::new("git");
    for name in REDIRECTIONS {
        git.env_remove(name);
    }
    git.arg("--no-optional-locks");
    git
}

/// Runs a git command in the work tree at `top`, gives it `input`, and returns what it printed.
pub fn run(top: &Path, settings: &[String], arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    complete(as_crumbfs(settings), top, arguments, input)
}

/// The same with another index than the user's.
pub fn run_with_index(top: &Path, index: &Path, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    // A split index would leave its shared part in the repository.
    let mut git = as_crumbfs(
        &["core.splitIndex=false", "core.fsmonitor=false", "submodule.recurse=false"].map(str::to_owned),
    );
    git.env("GIT_INDEX_FILE", index);
    complete(git, top, arguments, input)
}

/// The same as the user would run it, with the project's hooks.
pub fn run_as_user(top: &Path, settings: &[String], arguments: &[&str]) -> Result<Vec<u8>> {
    let mut git = git();
    git.args(settings.iter().flat_map(|setting| ["-c", setting]));
    complete(git, top, arguments, &[])
}

/// As the user has set it.
pub fn setting(top: &Path, name: &str) -> Option<String> {
    let printed = run_as_user(top, &[], &["config", "--get", name]).ok()?;
    Some(String::from_utf8_lossy(&printed).trim().to_owned())
}

/// A setting for a worktree that crumbfs has made. Hooks that a tool such as husky has put in an ignored folder are only
/// in the user's own work tree.
pub fn borrowed_hooks(top: &Path, users_top: Option<&Path>) -> Option<String> {
    let folder = setting(top, "core.hooksPath").filter(|folder| !top.join(folder).exists())?;
    let users = users_top?.join(folder);
    users.is_dir().then(|| format!("core.hooksPath={}", users.display()))
}

fn as_crumbfs(settings: &[String]) -> Command {
    let mut git = git();
    git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    git.args(settings.iter().flat_map(|setting| ["-c", setting]));
    git
}

fn complete(mut git: Command, top: &Path, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    let failed = |error| Error::io("run git", &error);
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
    let verb = arguments.first().copied().unwrap_or_default();
    // A hook that refuses a push may give its reason on standard output.
    let said = if verb == "push" { [output.stdout, output.stderr].concat() } else { output.stderr };
    let message = text::join(String::from_utf8_lossy(&said).split_whitespace(), " ");
    let what = match verb {
        "ls-remote" | "fetch" | "push" => "check the network and your rights on the remote",
        _ => "fix the problem that git reports",
    };
    Err(Kind::Unavailable.because(
        format!("git {verb} failed: {}", text::shorten(&message, 600)),
        format!("nothing is lost; {what}, then run this again"),
    ))
}
