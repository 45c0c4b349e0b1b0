//! Writing a hook into its session's trail. That comes before the store is asked, and does not depend on it.
//!
//! The hook's own process does it, so that no sandbox can write to a trail through the mount.

use std::path::Path;

use super::Hook;
pub use super::seen::Witness;
use super::transcript;
use crate::commands::session::Recorded;
use crate::local::trail::{TrailFolder, TrailKey};
use crate::model::session::event::{HookSource, UsageLimit};
use crate::model::time::Time;
use crate::model::trail::Trail;
use crate::model::trail::action::CallOutcome;
use crate::model::trail::entry::{CallEnd, Late, Seen, Stop, TrailEntry};
use crate::model::trail::transcript::{Transcript, TranscriptEnd};

pub struct Recording<'r> {
    pub witness: Witness<'r>,
    pub folder: TrailFolder,
    pub source: HookSource,
    /// By this machine's clock.
    pub at: Time,
}

/// What the first step has found.
#[derive(Default)]
pub struct FirstStep {
    has_entries: bool,
    /// A limit that the session ends at, and that only its transcript shows.
    pub limit: Option<UsageLimit>,
}

impl Recording<'_> {
    pub fn before_store(&self) -> FirstStep {
        let call = self.witness.call;
        let mut seen = Vec::new();
        let mut limit = None;
        let is_between_turns = match call.hook {
            Hook::Prompt => call.payload.prompt.is_some(),
            Hook::Stop | Hook::End => true,
            Hook::Start | Hook::Before | Hook::Tool => false,
        };
        if is_between_turns && call.subagent().is_none() && call.payload.transcript.is_some() {
            let trail = self.trail();
            let has_reply = call.hook == Hook::Stop && call.payload.stop.is_none();
            if let Some(mut end) = self.read_transcript_if(self.lacks_something(&trail, has_reply)) {
                // At any other hook it is out of date, or the hook itself has it.
                end.stop = end.stop.filter(|_| call.hook == Hook::End);
                limit = end.stop.as_ref().and_then(Stop::as_limit);
                seen = trail.missing_from(end);
            }
        }
        seen.extend(self.witness.seen().into_iter().map(Late::from));
        let has_entries = !seen.is_empty();
        self.write(seen.into_iter().map(|seen| self.entry(seen)).collect());
        FirstStep { has_entries, limit }
    }

    fn lacks_something(&self, trail: &Trail, has_reply: bool) -> bool {
        let call = self.witness.call;
        let format = call.host.adapter().transcript_format();
        let lacks_exit_codes =
            format.is_some_and(|format| format.has_what_hooks_lack) && trail.has_call_of_unknown_outcome();
        // With the trail off, it is not known whether the turn had ended.
        let may_end_at_limit = call.hook == Hook::End && !self.folder.is_on();
        let lacks_words = trail.is_in_turn && (!has_reply || trail.has_had_setback());
        trail.has_open_call() || lacks_words || lacks_exit_codes || may_end_at_limit
    }

    /// Adds the session's name and tasks, and whatever else the store has shown.
    pub fn after_store(&self, first_step: &FirstStep, recorded: &Recorded) {
        let Some(session) = &recorded.session else { return };
        let mut seen = Vec::new();
        if recorded.has_overtaken_call {
            let trail = self.trail();
            if let Some(end) = self.read_transcript_if(trail.has_open_call()) {
                seen = trail.missing_from(TranscriptEnd { calls: end.calls, ..TranscriptEnd::default() });
            }
        }
        if recorded.denies_call {
            let id = self.witness.call.call_id();
            seen.push(
                Seen::CallEnded(CallEnd { id, outcome: CallOutcome::Denied, detail: String::new() }).into(),
            );
        }
        if first_step.has_entries || !seen.is_empty() || recorded.has_other_tasks {
            let confirmed = Seen::Confirmed { session: session.name.clone(), at: recorded.at };
            let mut entries = Vec::from_iter(seen.into_iter().map(|seen| self.entry(seen)));
            entries.push(TrailEntry { tasks: recorded.tasks.clone(), ..self.entry(confirmed.into()) });
            self.write(entries);
        }
        if let Some(needed) = &recorded.needed_trails {
            self.folder.expire(self.at, needed);
        }
    }

    fn key(&self) -> Option<TrailKey> {
        let call = self.witness.call;
        Some(TrailKey::of_session(call.host.name(), &call.session_id()?))
    }

    fn trail(&self) -> Trail {
        Trail::of(self.key().map(|key| self.folder.entries(&key, self.at)).unwrap_or_default())
    }

    fn read_transcript_if(&self, is_needed: bool) -> Option<TranscriptEnd> {
        let call = self.witness.call;
        let path = call.payload.transcript.as_deref().filter(|_| is_needed)?;
        match transcript::read(call.host, Path::new(path), self.witness.known) {
            Transcript::Read(end) => Some(end),
            Transcript::Absent | Transcript::OfUnknownShape => None,
        }
    }

    fn entry(&self, Late { at, seen }: Late) -> TrailEntry {
        let tree = self.witness.top.to_string_lossy().into_owned();
        TrailEntry {
            at: at.unwrap_or(self.at).min(self.at),
            tree,
            tasks: Vec::new(),
            source: Some(self.source),
            seen,
        }
    }

    fn write(&self, entries: Vec<TrailEntry>) {
        // A full disk must not cost the session its news.
        if let Some(key) = self.key() {
            let _ = self.folder.record(&key, &entries);
        }
    }
}
