//! What the end of a host's transcript adds to a trail. No hook follows a kill or a refusal, and some hosts fire none at
//! a usage limit.

use super::action::{Action, CallOutcome};
use super::entry::{CallEnd, Late, Seen, Speech, Stop};
use super::{MAX_REMARKS, Trail, action, wording};
use crate::model::time::Time;

/// Its texts are masked.
#[derive(Debug, Default, PartialEq)]
pub struct TranscriptEnd {
    /// What the model has said since the user last spoke.
    pub remarks: Vec<TranscriptRemark>,
    /// By the exit status alone.
    pub calls: Vec<CallEnd>,
    pub stop: Option<Stop>,
}

#[derive(Debug, PartialEq)]
pub struct TranscriptRemark {
    pub at: Option<Time>,
    pub text: String,
}

#[derive(Debug, PartialEq)]
pub enum Transcript {
    Read(TranscriptEnd),
    /// It is empty or gone, it did not come in time, or its host keeps none that crumbfs reads.
    Absent,
    OfUnknownShape,
}

impl TranscriptEnd {
    /// The user has spoken.
    pub fn begin_turn(&mut self) {
        self.remarks.clear();
        self.stop = None;
    }

    /// One host writes a message again each time that one of its calls moves on.
    pub fn add_remark(&mut self, text: &str, at: Option<Time>) {
        let text = text.trim().to_owned();
        if !text.is_empty() && self.remarks.last().is_none_or(|last| last.text != text) {
            self.remarks.push(TranscriptRemark { at, text });
        }
    }

    pub fn drop_needless_remarks(&mut self) {
        let texts = Vec::from_iter(self.remarks.iter().map(|remark| remark.text.as_str()));
        for place in wording::needless_remarks(&texts, MAX_REMARKS) {
            self.remarks.remove(place);
        }
    }

    /// It replaces what was known of that call. With no outcome, the call has begun again.
    pub fn set_outcome(&mut self, id: &str, outcome: Option<CallOutcome>, detail: &str) {
        self.calls.retain(|call| call.id != id);
        if let Some(outcome) = outcome {
            self.calls.push(CallEnd { id: id.to_owned(), outcome, detail: detail.to_owned() });
        }
    }
}

impl Trail {
    /// Whether a call has begun, and no hook has said how it ended.
    pub fn has_open_call(&self) -> bool {
        self.steps_of_last_turn().any(|step| step.outcome.is_none())
    }

    pub fn has_call_of_unknown_outcome(&self) -> bool {
        self.steps_of_last_turn().any(|step| step.outcome == Some(CallOutcome::Unknown) && step.is_work())
    }

    /// Whether anything in its last turn went wrong. The model's remarks may then tell of a dead end.
    pub fn has_had_setback(&self) -> bool {
        self.steps_of_last_turn()
            .any(|step| step.is_work() && (!step.has_ended_well() || step.action.undoes()))
    }

    /// All that it lacks.
    pub fn missing_from(&self, transcript: TranscriptEnd) -> Vec<Late> {
        let mut missing = Vec::new();
        for end in transcript.calls {
            missing.extend(self.news_of_call(end).map(|end| Seen::CallEnded(end).into()));
        }
        if !self.is_in_turn {
            return missing;
        }
        for TranscriptRemark { at, text } in transcript.remarks {
            let has_it = self.said.iter().any(|known| known.speech.is_models() && known.text.contains(&text));
            if !has_it && !self.is_turn_purged {
                missing.push(Late { at, seen: Seen::Said(Speech::Remark, text) });
            }
        }
        if self.stop.is_none() {
            missing.extend(transcript.stop.map(|stop| Seen::Stopped(stop).into()));
        }
        missing
    }

    fn news_of_call(&self, mut end: CallEnd) -> Option<CallEnd> {
        let step = self.steps.iter().rfind(|step| step.id == end.id)?;
        if !matches!(step.outcome, None | Some(CallOutcome::Unknown)) {
            return None;
        }
        match &step.action {
            // The part that was cut off may have had a pipe.
            Action::Run(command) if command.ends_with('…') => {
                end.outcome = action::judged(&format!("{command} | cat"), end.outcome);
            }
            Action::Run(command) => end.outcome = action::judged(command, end.outcome),
            _ => {}
        }
        if step.action.is_purged() || self.is_turn_purged {
            end.detail.clear();
        }
        if step.outcome == Some(end.outcome) { None } else { Some(end) }
    }
}
