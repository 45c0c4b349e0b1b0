//! A scratch git work tree, with a space and an accent in its path.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_crumbfs");
/// Whether a hook mounts.
pub const MOUNTS: bool = cfg!(all(target_os = "linux", feature = "fuse"));

pub struct Project {
    pub top: PathBuf,
    pub home: TempDir,
}

impl Project {
    pub fn empty() -> Self {
        let home = tempfile::tempdir().unwrap();
        let project = Self { top: dunce::canonicalize(home.path()).unwrap().join("My Café"), home };
        fs::create_dir(&project.top).unwrap();
        project.git(&["init", "-q", "-b", "main"]);
        project
    }

    pub fn with_tasks(titles: &[&str]) -> Self {
        let project = Self::empty();
        project.run(&["init"]);
        titles.iter().for_each(|title| drop(project.run(&["add", title])));
        project
    }

    /// A program that has `crumbfs` on its path, and nothing of the user's settings or of an agent that runs the tests.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let is_ours = |name: &str| {
            ["CRUMBFS_", "CLAUDE", "CODEX_", "GEMINI_", "CURSOR_", "COPILOT_", "XDG_"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_ours)) {
            command.env_remove(name);
        }
        let (ours, others) =
            (Path::new(BINARY).parent().unwrap().to_owned(), std::env::var_os("PATH").unwrap());
        command.env(
            "PATH",
            std::env::join_paths([ours].into_iter().chain(std::env::split_paths(&others))).unwrap(),
        );
        command.envs(["HOME", "USERPROFILE"].map(|name| (name, self.home.path())));
        command.current_dir(&self.top).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
        succeeded(self.command("git").args(identity).args(arguments).output().unwrap())
    }

    pub fn pipe(&self, input: &[u8], arguments: &[&str]) -> Output {
        let mut child = self.command(BINARY).args(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap()
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        succeeded(self.pipe(&[], arguments))
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat())).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, arguments: &[&str], code: i32, message: &str) {
        let output = self.pipe(&[], arguments);
        let printed = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(code) && printed.contains(message),
            "{}: {printed}",
            output.status
        );
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.top.join(file)).unwrap()
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::create_dir_all(self.top.join(file).parent().unwrap()).unwrap();
        fs::write(self.top.join(file), text).unwrap();
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        let _ = self.command(BINARY).arg("unmount").output();
    }
}

#[track_caller]
pub fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

/// Polls until something asynchronous has happened.
#[track_caller]
pub fn eventually(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
