//! Naming a claim's holder, and telling a caller why the task is not theirs.

use jiff::tz::TimeZone;

use super::Claim;
use super::lease::Lease;
use crate::model::caller::Caller;
use crate::model::{Error, Kind, TaskId, text};

pub fn unclaimed(id: TaskId) -> Error {
    Kind::NotFound.because(format!("nobody holds task {id}"), "claim it first")
}

impl Claim {
    /// `alice`, with her session, and where she works if that is not here.
    pub fn describe(&self) -> String {
        let mut words = text::as_name(&self.holder.name).to_string();
        let limited = self.session().filter(|_| self.is_limited());
        if let Some(session) = self.session_at_work().or(self.dead_session()).or(limited) {
            let is_limited = self.is_limited() && self.dead_session().is_none();
            let liveness = if is_limited { "limited" } else { session.liveness.name() };
            if self.holder.is_named(&session.name) {
                words += &format!(" ({liveness} session)");
            } else {
                words += &format!(" ({liveness} session {})", session.name);
            }
        }
        if !self.is_here {
            words += &format!(" in {}", text::as_place(&self.holder.tree));
            if !self.is_on_this_machine {
                words += &format!(" on {}", text::as_name(&self.holder.host));
            }
        }
        words
    }

    /// The error for a caller who may not change the task.
    pub fn refusal(&self, caller: &Caller, zone: &TimeZone) -> Error {
        let refusal = self.refusal_for_worker(caller, zone);
        Error { fix: caller.advice(refusal.fix, self.advice_for_lead()), ..refusal }
    }

    fn advice_for_lead(&self) -> String {
        let force = format!("run `crumbfs release {} --force` in a terminal", self.task);
        if self.is_gone() || self.has_lapsed {
            "free the task first, on its page".to_owned()
        } else if self.lease == Lease::Suspended {
            "reply to it first, on its page or in the inbox".to_owned()
        } else {
            format!("ask its holder in a note on the task's page. To take it away, {force}")
        }
    }

    fn refusal_for_worker(&self, caller: &Caller, zone: &TimeZone) -> Error {
        let id = self.task;
        let name = match (&caller.name, &caller.session) {
            (None, None) => "NAME".into(),
            _ => text::shell_word(caller.author_name()),
        };
        let held = format!("task {id} is held by {}", self.describe());
        let take_it = format!("take it with `crumbfs claim {id} --as {name}`");
        let assign = format!("`crumbfs assign {id} {name}`");
        if self.is_gone() || self.is_limited() {
            return Kind::Busy.because(held, take_it);
        }
        if self.has_lapsed {
            return Kind::Busy.because(format!("{held}, whose lease has run out"), take_it);
        }
        match self.lease {
            Lease::Elsewhere => Kind::Busy.because(held, format!("take it over with {assign}")),
            Lease::Suspended => {
                let reply = format!("reply with `crumbfs answer {id} TEXT`");
                let fix = match caller.session {
                    Some(_) => format!("take another task from ready, or {reply}"),
                    None => format!("{reply}, or drop it with `crumbfs cancel {id} --force`"),
                };
                Kind::Busy.because(format!("{held}, who waits for an answer or a review"), fix)
            }
            Lease::Local { grace_ends, .. } => Kind::Busy.because(
                format!(
                    "{held}, whose lease and grace period last until {}",
                    grace_ends.format("%H:%M", zone)
                ),
                format!(
                    "take another task from ready. If the holder has stopped, take this one with {assign}"
                ),
            ),
        }
    }
}
