//! Sessions, driven by the input of hooks, on a machine whose processes and clock the test controls.

mod briefings;
pub mod claims;
mod closing;
mod conversations;
mod leading;
mod limits;
mod news;
mod outcomes;
mod plugins;
mod quoting;
mod sessions;
mod shared_texts;
mod trails;
mod transcripts;

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use super::hook::HookCall;
use super::recording::{Recording, Witness};
use super::{Hook, Host};
use crate::commands::files::SaveFile;
use crate::commands::session::{AcceptReceipt, RecordHook, Recorded, TendSessions};
use crate::commands::{Content, WriteKind};
use crate::model::Kind;
use crate::model::caller::{Caller, Channel};
use crate::model::claim::holder::ClaimTerms;
use crate::model::session::GivenClues;
use crate::model::session::event::{Event, HookSource};
use crate::model::session::machine::Process;
use crate::model::time::Time;
use crate::ops::claim::{renewal, taking};
use crate::ops::task;
use crate::tree::testing::{FakeMachine, Fixture, process};

/// The default lease and grace period together, in seconds.
const LAPSE: i64 = 900;
const HOOKS_PID: u32 = 9999;

#[derive(Clone)]
struct Agent {
    f: Fixture,
    host: Host,
    id: String,
    /// The host's process and those above it.
    pids: Vec<u32>,
}

impl Agent {
    /// A Claude Code session in which one tool call has begun and ended.
    fn start(f: &Fixture, pids: &[u32]) -> Self {
        Self::start_as(f, Host::Claude, &format!("id {}", pids[0]), pids)
    }

    fn start_as(f: &Fixture, host: Host, id: &str, pids: &[u32]) -> Self {
        let agent = Self { f: f.clone(), host, id: id.to_owned(), pids: pids.to_vec() };
        agent.hook(Hook::Start, json!({}));
        agent.call();
        agent
    }

    /// Each hook and command runs below a new shell and a new wrapper.
    fn ancestors(&self) -> Vec<Process> {
        static NEXT: AtomicU32 = AtomicU32::new(10_000);
        let shell = NEXT.fetch_add(10, Ordering::Relaxed);
        [shell + 8, shell + 9].iter().chain(&self.pids).copied().map(process).collect()
    }

    fn hook(&self, hook: Hook, input: Value) -> String {
        self.hook_from(HookSource::Project, hook, input).message
    }

    fn hook_from(&self, source: HookSource, hook: Hook, input: Value) -> Recorded {
        let recorded = self.hook_that_prints_nothing(source, hook, input);
        if let Some(receipt) = recorded.receipt.clone() {
            let session = recorded.session.as_ref().map(|session| session.name.clone());
            self.f.runner().run(AcceptReceipt { session, receipt }).unwrap();
        }
        recorded
    }

    fn hook_that_prints_nothing(&self, source: HookSource, hook: Hook, input: Value) -> Recorded {
        self.with_recording(source, hook, input, |recording| {
            let call = recording.witness.call;
            let first_step = recording.before_store();
            let mut event = Event { ancestors: self.ancestors(), ..call.event(source) };
            event.limit = event.limit.or(first_step.limit);
            let process = Some(process(HOOKS_PID));
            let record = RecordHook { event, can_tell: call.can_tell(), process, deadline: None };
            let recorded = self.f.runner().run(record).unwrap();
            recording.after_store(&first_step, &recorded);
            recorded
        })
    }

    /// As when the store is locked.
    fn hook_without_store(&self, hook: Hook, input: Value) {
        self.with_recording(HookSource::Project, hook, input, |recording| recording.before_store());
    }

    fn with_recording<T>(
        &self,
        source: HookSource,
        hook: Hook,
        mut input: Value,
        run: impl FnOnce(&Recording) -> T,
    ) -> T {
        input["session_id"] = json!(self.id);
        input["transcript_path"] = json!(self.transcript());
        let call = HookCall::new(hook, self.host, input, |_| None);
        let witness =
            Witness { call: &call, top: &self.f.caller.top, repository: None, known: &Default::default() };
        let folder = self.f.store.side_files().trail();
        run(&Recording { witness, folder, source, at: self.f.store.clock().now() })
    }

    fn transcript(&self) -> std::path::PathBuf {
        self.f.folder.path().join(format!("transcript of {}", self.id))
    }

    /// Runs the hooks around a tool call, and returns the news.
    fn call(&self) -> String {
        self.hook(Hook::Before, json!({ "tool_use_id": "1" }))
            + &self.hook(Hook::Tool, json!({ "tool_use_id": "1" }))
    }

    /// The store as a command in its shell sees it through the mount.
    fn shell(&self) -> Fixture {
        let clues = GivenClues { ancestors: self.ancestors(), ids: vec![self.id.clone()] };
        let runner = self.f.runner().traced_to(&clues).unwrap().through(Channel::File);
        Fixture { caller: runner.caller().clone(), ..self.f.clone() }
    }

    fn save(&self, path: &str, text: &str) -> Result<(), Kind> {
        let text = Some(Content(text.into()));
        let save = SaveFile { path: path.to_owned(), text, append: false };
        self.shell().runner().run(save).map(drop).map_err(|error| error.kind)
    }

    fn name(&self) -> String {
        self.shell().caller.session.unwrap().name
    }

    fn claim(self, task: u32, name: &str) -> Self {
        self.save(&format!("tasks/{task}/owner"), name).unwrap();
        self.call();
        self
    }

    /// A second passes before each of these, and inside a command.
    fn prompt(&self, text: &str) -> String {
        self.f.advance(1);
        self.hook(Hook::Prompt, json!({ "prompt": text }))
    }

    fn reply(&self, text: &str) {
        self.f.advance(1);
        self.hook(Hook::Stop, json!({ "last_assistant_message": text }));
    }

    /// Returns the input for its closing hook.
    fn begin(&self, tool: &str, arguments: Value) -> Value {
        self.f.advance(1);
        let id = format!("call {}", self.f.store.clock().now().0);
        let call = json!({ "tool_name": tool, "tool_input": arguments, "tool_use_id": id });
        self.hook(Hook::Before, call.clone());
        call
    }

    fn end(&self, mut call: Value, response: Value) {
        self.f.advance(1);
        call["tool_response"] = response;
        self.hook(Hook::Tool, call);
    }

    fn run(&self, command: &str, response: Value) {
        self.end(self.begin("Bash", json!({ "command": command })), response);
    }

    fn edit(&self, file: &str) {
        self.end(self.begin("Write", json!({ "file_path": file })), json!({}));
    }

    fn leave_breadcrumb(&self, task: u32) {
        self.f.advance(1);
        self.save(&format!("tasks/{task}/progress"), "DONE: keys\nNOW: body").unwrap();
    }

    /// What a new session in its work tree is told.
    fn crash(&self) -> String {
        self.kill();
        self.f.advance(1);
        Agent::start(&self.f, &[self.pids[0] + 100]).shell().get("resume")
    }

    fn kill(&self) {
        self.f.machine.dead.lock().push(self.pids[0]);
    }

    fn moved_to(&self, tree: &str) -> Self {
        Self { f: self.f.in_tree(tree), ..self.clone() }
    }
}

fn named(f: &Fixture, name: &str) -> Fixture {
    Fixture { caller: f.caller.named(Some(name)), ..f.clone() }
}

/// It holds task 1 of two, and has left a breadcrumb.
fn at_work(host: Host) -> Agent {
    let agent = Agent::start_as(&Fixture::with(&["Sign", "Retry"]), host, "first", &[1]).claim(1, "\n");
    agent.leave_breadcrumb(1);
    agent
}

/// Each fact must be there, and in this order. One that begins with `!` must be nowhere.
#[track_caller]
fn assert_says(text: &str, facts: &[&str]) {
    let mut rest = text;
    for fact in facts {
        match fact.strip_prefix('!') {
            Some(absent) => assert!(!text.contains(absent), "has {absent}:\n{text}"),
            None => rest = rest.split_once(fact).unwrap_or_else(|| panic!("lacks {fact}:\n{text}")).1,
        }
    }
}

/// Whether someone in another work tree could claim task 1 now.
fn is_free(f: &Fixture) -> bool {
    let other = f.in_tree("/other");
    let task = f.look(|reader| task::lookup(reader, "1")).id;
    match other.runner().transact(WriteKind::DryRun, |tx| taking::save(tx, task, b"carol")) {
        Err(error) if error.kind == Kind::Busy => false,
        result => result.map(|()| true).unwrap(),
    }
}
