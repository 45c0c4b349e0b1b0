//! The system's own shell, standing in for Claude Code. It runs the hook commands that `crumbfs setup` wrote.

use std::fs;
use std::io::Write;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::project::{Project, eventually};

pub struct Host<'p> {
    project: &'p Project,
    shell: Child,
    id: &'static str,
}

impl<'p> Host<'p> {
    pub fn new(project: &'p Project, id: &'static str) -> Self {
        let mut shell = project.command(if cfg!(windows) { "cmd" } else { "sh" });
        Self { project, shell: shell.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(), id }
    }

    /// Returns all that the command printed.
    pub fn run(&self, command: &str, input: &str) -> String {
        let file = |name: &str| self.project.home.path().join(name);
        let _ = fs::remove_file(file("ended"));
        fs::write(file("input"), input).unwrap();
        let then = if cfg!(windows) { '&' } else { ';' };
        let line = format!("{command} < ../input > ../output 2>&1 {then} echo ended > ../ended");
        writeln!(self.shell.stdin.as_ref().unwrap(), "{line}").unwrap();
        eventually(command, || fs::read(file("ended")).is_ok_and(|ended| !ended.is_empty()));
        fs::read_to_string(file("output")).unwrap()
    }

    /// Returns what the hook tells the model. Its input is as some hosts give it on Windows.
    pub fn hook(&self, event: &str, mut input: Value) -> String {
        let settings: Value = serde_json::from_str(&self.project.read(".claude/settings.json")).unwrap();
        (input["session_id"], input["hook_event_name"]) = (json!(self.id), json!(event));
        let command = settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
        // Claude Code gives it to Git Bash on Windows. With only `cmd` there, the bare command stands in for it.
        let command = match cfg!(windows) {
            true => command.split(" 2>").next().unwrap().to_owned(),
            false => format!("sh -c '{command}'"),
        };
        let printed = self.run(&command, &format!("\u{feff}{input}\r\n"));
        let reply: Value =
            if printed.is_empty() { Value::Null } else { serde_json::from_str(&printed).unwrap() };
        reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
    }

    /// Returns its resume.
    pub fn start(&self) -> String {
        let resume = self.hook("SessionStart", json!({}));
        self.hook("UserPromptSubmit", json!({ "prompt": "Sign the requests" }));
        resume
    }
}

/// As a crash does, it runs no hook.
impl Drop for Host<'_> {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}
