//! A shell that stands in for an agent host: it runs the hooks, and the commands between them.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::harness::Project;

pub struct Agent {
    shell: Child,
    output: BufReader<ChildStdout>,
    host: &'static str,
    id: u64,
    /// What its start hook gave it.
    pub resume: String,
}

impl Agent {
    pub fn start(p: &Project, host: &'static str, folder: &Path) -> Self {
        let mut command = p.command("bash");
        let mut shell =
            command.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(shell.stdout.take().unwrap());
        let mut agent = Self { shell, output, host, id: fastrand::u64(..), resume: String::new() };
        let reply: Value = serde_json::from_str(&agent.hook("start")).unwrap();
        agent.resume = reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap().to_owned();
        agent
    }

    /// The output of a line that the host's own process runs.
    pub fn ask(&mut self, line: &str) -> String {
        writeln!(self.shell.stdin.as_mut().unwrap(), "{line} 2>&1; printf '\\0'").unwrap();
        let mut output = Vec::new();
        self.output.read_until(0, &mut output).unwrap();
        String::from_utf8(output).unwrap().replace('\0', "")
    }

    pub fn hook(&mut self, name: &str) -> String {
        self.hook_with(name, json!({}))
    }

    /// A hook's whole input.
    pub fn input_with(&self, mut fields: Value) -> Value {
        fields["session_id"] = json!(self.id.to_string());
        fields
    }

    pub fn hook_with(&mut self, name: &str, fields: Value) -> String {
        let input = shlex::try_quote(&self.input_with(fields).to_string()).unwrap().into_owned();
        self.ask(&format!("echo {input} | timeout 20 crumbfs hook {name} {}", self.host))
    }

    /// Begins a tool call, and returns the input for its closing hook.
    pub fn request(&mut self, tool: &str, arguments: Value) -> Value {
        let call = json!({ "tool_name": tool, "tool_input": arguments, "tool_use_id": fastrand::u64(..).to_string() });
        self.hook_with("before", call.clone());
        call
    }

    /// A call of the shell tool. It gives the command's output and the hooks', as `Err` if the command failed.
    pub fn call(&mut self, command: &str) -> Result<String, String> {
        let mut call = self.request("Bash", json!({ "command": command }));
        let output = self.ask(&format!(
            "{{ bash -eo pipefail -c {} </dev/null || printf FAILED; }}",
            shlex::try_quote(command).unwrap()
        ));
        let failure = output.strip_suffix("FAILED");
        call["hook_event_name"] = json!(if failure.is_some() { "PostToolUseFailure" } else { "PostToolUse" });
        match failure {
            Some(printed) => call["error"] = json!(format!("Exit code 1\n{printed}")),
            None => call["tool_response"] = json!({ "stdout": output }),
        }
        let told = self.hook_with("tool", call);
        failure.map_or(Ok(output.clone() + &told), |output| Err(format!("{output}{told}")))
    }

    pub fn kill(&mut self) {
        let _ = self.shell.kill();
        self.shell.wait().unwrap();
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.kill();
    }
}
