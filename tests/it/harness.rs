//! A scratch git work tree with a store, real mounts, and a shell to drive them. Dropping it ends every
//! mount and process that it started.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// The binary under test. `tests/frozen/freeze.sh` names a released one, to record what it does.
pub const BINARY: &str = match option_env!("CRUMBFS_TEST_BINARY") {
    Some(released) => released,
    None => env!("CARGO_BIN_EXE_crumbfs"),
};

pub struct Project {
    pub top: PathBuf,
    /// The mount point.
    pub root: PathBuf,
    /// What `CRUMBFS_DB` is set to, if anything.
    pub db: Option<String>,
    pub daemon: Option<Child>,
    /// The folder around the work tree.
    pub scratch: Arc<TempDir>,
}

impl Project {
    /// A work tree with no store yet, which will use SQLite.
    pub fn empty() -> Self {
        let scratch = Arc::new(tempfile::Builder::new().prefix("crumbfs-test-").tempdir().unwrap());
        Self::inside(scratch, "main", None)
    }

    /// A store with no mount, on the engine under test.
    pub fn unmounted() -> Self {
        let mut project = Self::empty();
        project.db = fresh_database();
        project.cli("crumbfs init");
        project
    }

    /// A mounted store, on the engine under test.
    pub fn mounted() -> Self {
        let mut project = Self::unmounted();
        project.mount();
        project
    }

    /// Another work tree, with a mount of the same store.
    pub fn sibling(&self, name: &str) -> Self {
        let db = self.db.clone().unwrap_or_else(|| self.store().display().to_string());
        let mut sibling = Self::inside(self.scratch.clone(), name, Some(db));
        sibling.mount();
        sibling
    }

    pub fn inside(scratch: Arc<TempDir>, name: &str, db: Option<String>) -> Self {
        let top = scratch.path().canonicalize().unwrap().join(name);
        fs::create_dir_all(&top).unwrap();
        let project = Self { root: top.join(".crumbs"), top, db, daemon: None, scratch };
        project.cli("test -e .git || git init -q -b main");
        project
    }

    /// Where SQLite's file is by default.
    pub fn store(&self) -> PathBuf {
        self.top.join(".git/crumbfs/store.db")
    }

    /// A program with a clean environment, in which `crumbfs` is on the path and `$TOP` is the work tree.
    pub fn command(&self, program: &str) -> Command {
        let path =
            format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.current_dir(&self.top).stdin(Stdio::null()).env("PATH", path).env("TOP", &self.top);
        command.envs([("LC_ALL", "C.UTF-8"), ("TZ", "UTC"), ("USER", "tester"), ("SHELL", "/bin/sh")]);
        // git saves a setting by a rename, which as root would replace `/dev/null`.
        command.env("GIT_CONFIG_GLOBAL", self.scratch.path().join(".gitconfig"));
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
        }
        // The tests may themselves be run by an agent, for a user who has hooks of their own.
        let is_ours = |name: &str| {
            ["CRUMBFS_", "CLAUDE", "CODEX_", "GEMINI_", "CURSOR_", "COPILOT_", "XDG_CONFIG", "XDG_STATE"]
                .iter()
                .any(|start| name.starts_with(start) && !name.starts_with("CRUMBFS_TEST"))
        };
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_ours)) {
            command.env_remove(name);
        }
        command.env("HOME", self.scratch.path()).envs(self.db.iter().map(|db| ("CRUMBFS_DB", db)));
        command
    }

    pub fn mount(&mut self) {
        self.mount_with(&[]);
    }

    /// Runs `crumbfs mount --foreground`, and waits for it to report that the mount answers.
    pub fn mount_with(&mut self, flags: &[&str]) {
        use std::io::BufRead;
        let mut daemon = self
            .command(BINARY)
            .args(["mount", "--foreground"])
            .args(flags)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let printed = std::io::BufReader::new(daemon.stdout.take().unwrap()).lines().next();
        self.daemon = Some(daemon);
        assert!(
            printed.is_some_and(|line| line.unwrap().starts_with("Mounted")),
            "cannot mount here; see the error above"
        );
    }

    /// `kill -9`, which leaves a dead mount.
    pub fn kill(&mut self) {
        if let Some(mut daemon) = self.daemon.take() {
            let _ = daemon.kill();
            daemon.wait().unwrap();
        }
    }

    pub fn run_in(&self, dir: &Path, script: &str) -> Output {
        self.command("timeout")
            .args(["-s", "KILL", "120", "bash", "-c", script])
            .current_dir(dir)
            .output()
            .unwrap()
    }

    /// Runs a script in the mount.
    pub fn run(&self, script: &str) -> Output {
        self.run_in(&self.root, script)
    }

    /// Runs a script in the mount, and returns its output. Any command that fails, fails the test.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        succeeded(script, self.run(&strict(script)))
    }

    /// The same at the top of the work tree.
    #[track_caller]
    pub fn cli(&self, script: &str) -> String {
        succeeded(script, self.run_in(&self.top, &strict(script)))
    }

    #[track_caller]
    pub fn json(&self, script: &str) -> serde_json::Value {
        serde_json::from_str(&self.cli(script)).unwrap()
    }

    /// Asserts that a script in the mount fails with this on its standard error.
    #[track_caller]
    pub fn refuses(&self, script: &str, message: &str) {
        failed(script, &self.run(script), message);
    }

    /// The same at the top of the work tree, with the exit code.
    #[track_caller]
    pub fn cli_refuses(&self, script: &str, code: i32, message: &str) {
        let output = self.run_in(&self.top, script);
        failed(script, &output, message);
        assert_eq!(output.status.code(), Some(code), "{script}");
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn task(&self, number: u64, definition: &str) {
        fs::create_dir(self.root.join(format!("tasks/{number}"))).unwrap();
        fs::write(self.root.join(format!("tasks/{number}/task.md")), format!("{definition}\n")).unwrap();
    }

    /// The number of the log's last commit.
    pub fn head(&self) -> i64 {
        self.json("crumbfs log -n 1 --json")[0]["seq"].as_i64().unwrap_or(0)
    }

    /// How many commits a script in the mount makes.
    #[track_caller]
    pub fn commits_of(&self, script: &str) -> i64 {
        let before = self.head();
        self.sh(script);
        self.head() - before
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        self.kill();
        // A background mount ends by itself once it is unmounted.
        let table = fs::read_to_string("/proc/self/mounts").unwrap();
        // Hooks also mount in worktrees beside this one.
        let is_last = Arc::strong_count(&self.scratch) == 1;
        let owned = self.top.parent().filter(|_| is_last).unwrap_or(&self.top);
        let paths = table.lines().filter_map(|line| Some(line.split(' ').nth(1)?.replace("\\040", " ")));
        for path in paths.filter(|path| Path::new(path).starts_with(owned)) {
            // This waits for its process, which would otherwise rescue the store as it is deleted.
            let _ = Command::new(BINARY)
                .args(["unmount", &path])
                .env_clear()
                .env("PATH", "/usr/bin:/bin")
                .output();
            let _ = Command::new("fusermount3").args(["-uz", &path]).output();
        }
    }
}

/// The script, made to stop at the first command that fails.
#[track_caller]
fn strict(script: &str) -> String {
    let mut commands = script.split([';', '\n', '&', '|', '(', '{']).map(str::trim_start);
    let is_negated =
        |command: &str| ["! ", "do ! ", "then ! ", "else ! "].iter().any(|start| command.starts_with(start));
    assert!(!commands.any(is_negated), "`set -e` ignores `! command`, so it asserts nothing: {script}");
    format!("set -eo pipefail\n{script}")
}

#[track_caller]
pub fn succeeded(script: &str, output: Output) -> String {
    assert!(
        output.status.success(),
        "{}: {script}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[track_caller]
fn failed(script: &str, output: &Output, message: &str) {
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success(), "should have failed: {script}");
    assert!(printed.contains(message), "{script}\nshould have said {message:?}, not {printed:?}");
}

/// Polls until something asynchronous has happened.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !condition() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// With `CRUMBFS_TEST_POSTGRES` set to a server's URL, a store in a schema of its own there.
fn fresh_database() -> Option<String> {
    let server = std::env::var("CRUMBFS_TEST_POSTGRES").ok()?;
    Some(format!("{server}?schema=test_{:016x}", fastrand::u64(..)))
}
