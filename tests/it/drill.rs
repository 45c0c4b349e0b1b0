//! Stages each crash in `drill.txt`, and checks what the next session is told. With `CRUMBFS_TEST_DRILL` set to a
//! folder, it also saves each resume there, to be shown to a model.

use std::path::PathBuf;

use serde_json::json;

use crate::agent::Agent;
use crate::harness::Project;

const CRASHES: &str = include_str!("drill.txt");
const PRELUDE: &str = r#"echo one > app.py; echo two > old.py; git add -A; git commit -qm 'Start the app'
    crumbfs add 'Add request signing' --description 'Use HMAC.'; crumbfs add 'Document retries'"#;
/// Short forms for the steps.
const WORDS: [(&str, &str); 3] = [
    ("CRUMB", r"printf 'DONE: key loading\nNOW: canonical body\nNEXT: tests\n' > .crumbs/tasks/1/progress"),
    ("ALL_DONE", r"printf 'DONE: signing, with tests\nBUILD: green\n' > .crumbs/tasks/1/progress"),
    ("COMMIT ", "git add -A; git commit -qm "),
];

struct Stage {
    p: Project,
    folder: PathBuf,
    worker: Option<Agent>,
    neighbour: Option<Agent>,
    reader: Option<Agent>,
}

impl Stage {
    fn worker(&mut self) -> &mut Agent {
        self.worker.get_or_insert_with(|| Agent::start(&self.p, "claude", &self.folder))
    }

    fn reader(&mut self) -> &mut Agent {
        self.reader.get_or_insert_with(|| Agent::start(&self.p, "claude", &self.folder))
    }

    fn neighbour(&mut self) -> &mut Agent {
        self.neighbour.get_or_insert_with(|| Agent::start(&self.p, "claude", &self.folder))
    }

    /// No hook follows a refusal. Only the transcript has it.
    fn refuse(&mut self, command_and_reason: &str) {
        let (command, reason) = command_and_reason.split_once(" because ").unwrap();
        let transcript = self.p.top.with_file_name("transcript.jsonl");
        let mut call =
            json!({ "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": "no" });
        call["transcript_path"] = json!(transcript);
        self.worker().hook_with("before", call);
        let message = format!("The user doesn't want to proceed with this tool use; the user said: {reason}");
        let result = json!({ "tool_use_id": "no", "is_error": true, "content": message });
        let line = json!({ "type": "user", "message": { "content": [result] } });
        std::fs::write(transcript, line.to_string()).unwrap();
    }

    /// Whether the step did or found what it should.
    fn step(&mut self, verb: &str, rest: &str) -> bool {
        match verb {
            "person" => drop(self.p.cli(rest)),
            "in" => self.folder = self.p.top.join(rest).canonicalize().unwrap(),
            "prompt" => {
                drop(self.worker().hook_with("prompt", json!({ "prompt": rest.replace("\\n", "\n") })))
            }
            "run" => return self.worker().call(rest).is_ok(),
            "fail" => return self.worker().call(rest).is_err(),
            "hang" => drop(self.worker().request("Bash", json!({ "command": rest }))),
            "edit" => {
                let path = self.folder.join(rest);
                let call = self.worker().request("Write", json!({ "file_path": path, "content": "PRIVATE" }));
                std::fs::write(path, format!("edit {}\n", fastrand::u32(..))).unwrap();
                self.worker().hook_with("tool", call);
            }
            "tool" => {
                let (tool, arguments) = rest.split_once(' ').unwrap();
                let mut call = self.worker().request(tool, serde_json::from_str(arguments).unwrap());
                call["tool_response"] = json!({ "task": { "id": "1" } });
                self.worker().hook_with("tool", call);
            }
            "reply" => drop(self.worker().hook_with("stop", json!({ "last_assistant_message": rest }))),
            "limit" => {
                let failure = json!({ "hook_event_name": "StopFailure", "error": "rate_limit" });
                self.worker().hook_with("stop", failure);
            }
            "background" => {
                let mut call = self.worker().request("Bash", json!({ "command": rest }));
                call["tool_response"] = json!({ "backgroundTaskId": "job" });
                self.worker().hook_with("tool", call);
            }
            "refused" => self.refuse(rest),
            "neighbour" => return self.neighbour().call(rest).is_ok(),
            "hook" => drop(self.worker().hook(rest)),
            "kill" => drop(self.worker.take().unwrap()),
            "+" => return self.reader().resume.contains(rest),
            "-" => return !self.reader().resume.contains(rest),
            "follow" => {
                let resume = self.reader().resume.clone();
                let advice = resume
                    .lines()
                    .filter(|line| line.starts_with("Recovery:") || line.contains("crumbfs "))
                    .collect::<String>();
                let command = advice.split('`').skip(1).step_by(2).find(|command| command.starts_with(rest));
                return command.is_some_and(|command| self.reader().call(command).is_ok());
            }
            "check" => return self.reader().call(rest).is_ok(),
            _ => panic!("{verb} is not a step"),
        }
        true
    }
}

/// The failure of a crash's first step that fails, if one does.
fn stage(crash: &str) -> Option<String> {
    let (name, steps) = crash.split_once('\n').unwrap();
    let p = Project::mounted();
    p.cli(PRELUDE);
    let mut stage = Stage { folder: p.top.clone(), p, worker: None, neighbour: None, reader: None };
    let mut steps = steps.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let failed = steps.find(|line| {
        let line = WORDS.iter().fold((*line).to_owned(), |line, (word, meaning)| line.replace(word, meaning));
        let (verb, rest) = line.split_once(' ').unwrap_or((&line, ""));
        !stage.step(verb, rest)
    });
    let resume = stage.reader().resume.clone();
    if let Some(folder) = std::env::var_os("CRUMBFS_TEST_DRILL") {
        std::fs::write(PathBuf::from(folder).join(name), &resume).unwrap();
    }
    assert!(resume.len() <= 10_000 && !resume.contains("PRIVATE"), "{name}\n{resume}");
    failed.map(|step| format!("{name}: {step}\n{}", resume.split("## Protocol").next().unwrap()))
}

#[test]
fn each_staged_crash_gives_the_next_session_its_facts_and_advice() {
    let crashes: Vec<&str> = CRASHES.split("\n== ").skip(1).collect();
    assert!(crashes.len() >= 30);
    let failures: Vec<String> = crashes.into_iter().filter_map(stage).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
