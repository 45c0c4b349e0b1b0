//! What the hooks do: give a new session the resume, and after each tool call keep its claims alive.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Host;
use crate::commands::{Runner, WriteKind};
use crate::model::change::{Scope, Seq};
use crate::model::index_row::TaskIndexRow;
use crate::model::state::Status;
use crate::model::time::Span;
use crate::model::{Result, TaskId, lease, name};
use crate::ops::{claim, context};
use crate::store::Reader;

/// A breadcrumb this old has fallen behind an agent that is still working.
const STALE: Span = Span::minutes(15);
/// A lease renewed this recently is left alone, so that most tool calls only read.
const FRESH: Span = Span(1);
const SESSIONS: usize = 50;
const META_NAME: &str = "hooks";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Start,
    Tool,
}

/// What to print so that the host gives `text` to the agent.
pub fn reply(host: Host, event: Event, text: &str) -> String {
    let name = host.events()[usize::from(event == Event::Tool)];
    match host {
        Host::Opencode => text.to_owned(),
        _ if text.is_empty() => "{}".to_owned(),
        Host::Cursor => json!({ "additional_context": text }).to_string(),
        _ => {
            json!({ "hookSpecificOutput": { "hookEventName": name, "additionalContext": text } }).to_string()
        }
    }
}

/// What the tool hook keeps between calls.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct HookState {
    /// The name that each recent session claims under.
    names: Vec<(String, String)>,
    /// For each task, the version of its breadcrumb that a reminder was last given for.
    reminded: BTreeMap<u64, Seq>,
}

impl HookState {
    fn load(reader: &Reader) -> Result<Self> {
        Ok(reader.meta(META_NAME)?.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
    }

    /// The claims of this session's agent. A host does not say which agent that is. Where several names share
    /// a work tree, the name is learned from the tool call that claims. The lease of another agent in the
    /// same work tree must not be renewed, because that agent may have died.
    fn own_claims(&mut self, reader: &Reader, input: &Value) -> Result<Vec<TaskIndexRow>> {
        let mut held = claim::held_here(reader, reader.actor.name.as_deref())?;
        let id =
            ["session_id", "conversation_id"].iter().find_map(|key| input[key].as_str()).unwrap_or_default();
        let session = format!("{id}/{}", input["agent_id"].as_str().unwrap_or_default());
        let holder = |task: &TaskIndexRow| {
            task.state.holder.as_ref().map(|holder| lease::normalize_name(&holder.name)).unwrap_or_default()
        };
        let names: Vec<String> = held.iter().map(holder).collect();
        let call = lease::normalize_name(&input["tool_input"].to_string()).replace("\\n", " ");
        let words: Vec<&str> = call.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).collect();
        let is_claim = ["owner", "next", "claim"].iter().any(|word| words.contains(word));
        if let Some(name) = names
            .iter()
            .find(|name| is_claim && words.contains(&name.as_str()) || call.contains(&format!("@{name}/")))
        {
            self.names.retain(|(known, _)| *known != session);
            self.names.insert(0, (session.clone(), name.clone()));
            self.names.truncate(SESSIONS);
        }
        match self.names.iter().find(|(known, _)| *known == session) {
            Some((_, name)) => held.retain(|task| holder(task) == *name),
            None if names.iter().any(|name| *name != names[0]) => held.clear(),
            None => {}
        }
        Ok(held)
    }

    /// Each stale breadcrumb is mentioned once: those of the agent's claims, and of unclaimed work done here.
    fn reminders(&mut self, reader: &Reader, own: &[TaskIndexRow]) -> Result<String> {
        let mut tasks = own.to_vec();
        for key in reader.names(Scope::Context, "task_#")? {
            if let Some((id, name::PROGRESS)) = name::split_key(&key) {
                tasks.extend(reader.task(id)?.filter(|task| task.state.holder.is_none()));
            }
        }
        let mut message = String::new();
        for task in tasks.iter().filter(|task| task.state.status == Status::InProgress) {
            let (id, saved) = (task.id, reader.stat(&context::breadcrumb(task.id))?);
            let age = reader.now.since(
                saved
                    .map(|saved| saved.at)
                    .max(task.state.holder.as_ref().map(|holder| holder.since))
                    .unwrap_or(reader.now),
            );
            let version = saved.map_or(0, |saved| saved.seq);
            let is_here = || Ok(task.state.holder.is_some() || reader.was_written_here(version)?);
            if age >= STALE && self.reminded.get(&id.get()) != Some(&version) && is_here()? {
                self.reminded.insert(id.get(), version);
                message.push_str(&format!(
                    "No breadcrumb for task {id} in {}. \
                    Update .crumbs/tasks/{id}/progress: DONE, NOW, NEXT.\n",
                    age.roughly()
                ));
            }
        }
        if !message.is_empty() {
            let is_outstanding = |id: u64| {
                TaskId::new(id).and_then(|id| reader.task(id).ok()?).is_some_and(|task| task.is_outstanding())
            };
            self.reminded.retain(|id, _| is_outstanding(*id));
        }
        Ok(message)
    }
}

/// Renews the agent's leases, and returns any reminder that is due.
pub fn after_tool(runner: &Runner, input: &Value) -> Result<String> {
    let inspect = |reader: &Reader| -> Result<(Option<HookState>, Vec<TaskId>, String)> {
        let before = HookState::load(reader)?;
        let mut state = before.clone();
        let own = state.own_claims(reader, input)?;
        let renewals = reader.renewals()?;
        let is_due = |id: &TaskId| renewals.get(id).is_none_or(|at| at.plus(FRESH) <= reader.now);
        let due = own.iter().map(|task| task.id).filter(is_due).collect();
        let message = state.reminders(reader, &own)?;
        Ok(((state != before).then_some(state), due, message))
    };
    if matches!(runner.read(inspect)?, (None, due, _) if due.is_empty()) {
        return Ok(String::new());
    }
    runner.transact(WriteKind::Renewal, |tx| {
        let (state, due, message) = inspect(tx)?;
        due.into_iter().try_for_each(|id| claim::heartbeat(tx, id))?;
        state.map_or(Ok(()), |state| tx.set_meta(META_NAME, &json!(state).to_string())).map(|()| message)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Kind;
    use crate::store::Actor;
    use crate::tree::testing::Fixture;

    fn call(f: &Fixture, session: &str, command: &str) -> String {
        after_tool(&f.runner(), &json!({ "session_id": session, "tool_input": { "command": command } }))
            .unwrap()
    }

    #[test]
    fn a_session_renews_its_own_lease_and_not_that_of_a_dead_agent() {
        let f = Fixture::with(&["One", "Two"]);
        for name in ["alice", "bob"] {
            f.put("next", name);
            call(&f, name, &format!("echo {name} > .crumbs/next"));
        }
        for _ in 0..4 {
            f.advance(240);
            call(&f, "alice", "cargo build");
        }
        assert_eq!(
            (f.refusal("tasks/1/owner", "carol"), f.save("tasks/2/owner", "carol")),
            (Kind::Busy, Ok(()))
        );
    }

    /// A server tells machines apart by their host names. One SQLite store is one machine.
    #[test]
    fn the_claim_check_resume_and_the_reminder_agree_on_what_was_written_here() {
        let f = Fixture::with(&["Ours", "Theirs", "Claimed"]);
        let other = Fixture { actor: Actor { host: "server".into(), ..f.actor.clone() }, ..f.clone() };
        f.put("tasks/1/progress", "NOW: x");
        f.advance(1);
        other.put("tasks/2/progress", "NOW: y");
        f.advance(900);
        let (resume, reminders) = (f.get("resume"), call(&f, "s", "ls"));
        other.put("tasks/3/owner", "bob");
        let is_here = [
            f.save("tasks/3/progress", "NOW: z").is_ok(),
            resume.find("## «#2»") < resume.find("## «#1»"),
            reminders.contains("task 2"),
        ];
        assert_eq!(is_here, [f.store.location().file().is_some(); 3]);
    }

    #[test]
    fn a_stale_breadcrumb_is_mentioned_once() {
        let f = Fixture::with(&["One"]);
        for _ in 0..2 {
            f.put("tasks/1/progress", "NOW: x");
            f.advance(899);
            assert_eq!(call(&f, "s", "ls"), "");
            f.advance(1);
            assert_eq!(
                (call(&f.in_tree("/other"), "t", "ls"), call(&f, "s", "ls").contains("task 1 in 15m")),
                (String::new(), true)
            );
            assert_eq!(call(&f, "s", "ls"), "");
        }
    }
}
