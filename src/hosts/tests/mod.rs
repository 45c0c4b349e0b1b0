//! Sessions, driven by the input of hooks, on a machine whose processes and clock the test controls.

pub mod claims;
mod closing;
mod leading;
mod plugins;
mod quoting;
mod sessions;
mod shared_texts;
mod trails;

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use super::hook::HookCall;
use super::{Hook, Host, trail};
use crate::commands::files::SaveFile;
use crate::commands::session::{RecordHook, Recorded, TendSessions};
use crate::commands::{Content, WriteKind};
use crate::model::Kind;
use crate::model::caller::{Caller, Channel, Checkout};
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

    fn hook_from(&self, source: HookSource, hook: Hook, mut input: Value) -> Recorded {
        input["session_id"] = json!(self.id);
        let call = HookCall::new(hook, self.host, input, |_| None);
        let event = Event { ancestors: self.ancestors(), ..call.event(source) };
        let recorded =
            self.f.runner().run(RecordHook { event, can_tell: call.can_tell(), deadline: None }).unwrap();
        let folder = self.f.store.side_files().trail();
        if hook == Hook::Start {
            folder.expire(recorded.at());
        }
        if let Some(seen) = trail::seen_in(&call, &self.f.caller.top, &Default::default(), Checkout::default)
        {
            recorded.add_to_trail(&folder, self.f.caller.tree().into_owned(), seen);
        }
        recorded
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

/// Whether someone in another work tree could claim task 1 now.
fn is_free(f: &Fixture) -> bool {
    let other = f.in_tree("/other");
    let task = f.look(|reader| task::lookup(reader, "1")).id;
    match other.runner().transact(WriteKind::DryRun, |tx| taking::save(tx, task, b"carol")) {
        Err(error) if error.kind == Kind::Busy => false,
        result => result.map(|()| true).unwrap(),
    }
}
