//! A session: one run of an agent host, as its hooks have reported it.

pub mod event;
pub mod machine;
pub mod told;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use self::event::{Event, HookSource, UsageLimit};
use self::machine::{MachineId, Moment, Process};
use self::told::Told;
use super::claim::holder;
use super::history::change::Seq;
use super::run::Attempt;
use super::time::{Span, Time};

/// The variables in which a host gives its shell the session's id. The opencode plugin sets the first.
pub const ID_VARIABLES: [&str; 4] =
    ["CRUMBFS_SESSION", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "CODEX_SESSION_ID"];
/// A call that was denied fires no closing hook, so a call cannot count as running for ever.
const LONGEST_CALL: Span = Span::minutes(60);
/// The hooks of one event run within this time of each other.
pub const SAME_EVENT: Span = Span(10);
/// Bounds each of a session's lists.
const MAX_ITEMS: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Liveness {
    /// Nothing has proved otherwise.
    #[default]
    Live,
    /// Its host reported a clean end. It may be resumed.
    Ended,
    /// Its process died.
    Gone,
}

impl Liveness {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    /// Such as `claude-3f2a`. It is unique in its store.
    pub name: String,
    /// The agent host, such as `claude`.
    pub host: String,
    /// The host's id for it.
    pub id: String,
    /// Its ids from before each `/clear`.
    pub earlier_ids: Vec<String>,
    /// The ids of its subagents.
    pub other_ids: Vec<String>,
    /// The file in which its host keeps the conversation.
    pub transcript: Option<String>,
    /// The names that it has claimed under.
    pub labels: Vec<String>,
    /// The name under which it last held a task.
    pub last_name: Option<String>,
    /// The session that started it, for as long as it acts for that one.
    pub parent: Option<String>,
    /// The work tree that its main agent is in.
    pub tree: String,
    pub machine: MachineId,
    /// The name of its machine, as a holder has it.
    pub machine_name: Option<String>,
    /// The host's process, once two hooks have shown which that is. A session that is continued in a second
    /// terminal has two.
    pub processes: Vec<Process>,
    /// While a process is yet to be found, those above its first hook, nearest first.
    pub candidates: Vec<Process>,
    pub liveness: Liveness,
    /// When its first hook ran.
    pub began: Time,
    /// When its last hook ran.
    pub seen: Time,
    pub calls: Vec<Call>,
    /// The host's ids for its commands and subagents that run in the background.
    pub jobs: Vec<String>,
    /// The usage limit that it has hit, until it is seen to work again.
    pub limit: Option<UsageLimit>,
    /// Whether it has yet to finish answering its last prompt.
    pub is_in_turn: bool,
    pub told: Told,
    /// The process that waits to wake it, while it is idle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiter: Option<Process>,
    /// The change in which a person has replied to it, until it has been woken for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<Seq>,
    /// The reply for which its host would not wake it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed_reply: Option<Seq>,
    /// What `seen` was when a person took it off the list of agents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dismissed: Option<Time>,
    /// Only a run's worker has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<Attempt>,
    /// For each recent event, when it was last recorded, and from which hook.
    pub recent_hooks: BTreeMap<String, (Time, HookSource)>,
}

/// A tool call that has begun and not ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub subagent: Option<String>,
    pub began: Moment,
    /// Whether it replaces a whole `task.md`, `notes` or memory. Such a tool reads the file first, but what it writes is not
    /// based on what it read.
    #[serde(default)]
    pub overwrites_shared_text: bool,
    /// Whether a later call of the same agent has ended first. So this one may have been refused.
    #[serde(default)]
    pub is_overtaken: bool,
}

impl Session {
    /// What a lead knows it as.
    pub fn shown_name(&self) -> &str {
        self.last_name.as_deref().unwrap_or(&self.name)
    }

    /// It is listed again once it is heard from.
    pub fn is_dismissed(&self) -> bool {
        self.dismissed == Some(self.seen)
    }

    pub fn goes_by(&self, name: &str) -> bool {
        self.labels.iter().chain([&self.name]).any(|own| holder::is_same_name(own, name))
    }

    /// Returns `false` if a hook from another source has just reported an event of this name. The first source keeps
    /// the name for as long as such events keep coming, so each of several parallel calls counts once too.
    pub fn accept_hook(&mut self, event: &Event, now: Time) -> bool {
        self.recent_hooks.retain(|_, (at, _)| now < at.plus(SAME_EVENT));
        let is_repeat = self.recent_hooks.get(&event.name).is_some_and(|(_, source)| *source != event.source);
        if !is_repeat {
            self.recent_hooks.insert(event.name.clone(), (now, event.source));
        }
        !is_repeat
    }

    /// Its present id and its earlier ones, each of which has a trail.
    pub fn own_ids(&self) -> impl Iterator<Item = &String> {
        self.earlier_ids.iter().chain([&self.id])
    }

    /// The latest time at which one of its calls or jobs counted as running. `is_watched` says that its death would be
    /// seen, so that a job can count for as long as it takes.
    pub fn busy_until(&self, now: &Moment, is_watched: bool) -> Option<Time> {
        if self.liveness != Liveness::Live || self.limit.is_some() {
            return None;
        }
        let mut starts = Vec::from_iter(self.calls.iter().map(|call| call.began.on_clock_of(now)));
        if !self.jobs.is_empty() {
            starts.push(if is_watched { now.at } else { self.seen });
        }
        Some(starts.into_iter().max()?.plus(LONGEST_CALL).min(now.at))
    }
}

/// Adds to the end of one of a session's lists, and drops the oldest item if the list is full.
pub fn push_bounded<T: PartialEq>(list: &mut Vec<T>, item: T) {
    list.retain(|other| *other != item);
    list.push(item);
    list.drain(..list.len().saturating_sub(MAX_ITEMS));
}

/// What a request shows of the session that it comes from. Each clue costs time, so it is asked for only if needed.
pub trait Clues {
    /// Its process and those above it, nearest first. It need not look above any of `hosts`.
    fn ancestors(&self, hosts: &[&Process]) -> Vec<Process>;

    /// The session ids that came with it.
    fn ids(&self) -> Vec<String>;
}

#[cfg(test)]
impl Clues for GivenClues {
    fn ancestors(&self, _: &[&Process]) -> Vec<Process> {
        self.ancestors.clone()
    }

    fn ids(&self) -> Vec<String> {
        self.ids.clone()
    }
}

#[cfg(test)]
pub struct GivenClues {
    /// Its process and those above it, nearest first.
    pub ancestors: Vec<Process>,
    /// The session ids that came with it.
    pub ids: Vec<String>,
}
