//! What was said about one piece of work, fitted to the room that there is.

use serde::Serialize;

use super::{SessionTrail, Trails};
use crate::local::trail::TrailKey;
use crate::model::time::Time;
use crate::model::trail::entry::Speech;
use crate::model::trail::{Trail, Utterance, confirming, wording};
use crate::model::{TaskId, text};
use crate::store::Reader;
use crate::view::quoting::quoted;

/// Tried in this order: the most bytes for one text, and the lowest weight of the texts that must stay.
const WAYS_TO_FIT: [(usize, Weight); 8] = [
    (usize::MAX, Weight::Routine),
    (1400, Weight::Routine),
    (1400, Weight::Context),
    (700, Weight::Context),
    (700, Weight::Request),
    (350, Weight::Request),
    (350, Weight::Rule),
    (120, Weight::Essential),
];

/// What is left out first, when room is short.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Routine,
    /// A reply that the user answered, or that has a finding.
    Context,
    Request,
    Rule,
    Essential,
}

/// In the order in which it was said.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Conversation {
    pub quotes: Vec<Quote>,
    /// Where to read all of it.
    #[serde(skip)]
    command: String,
    /// How many prompts a full trail has dropped.
    #[serde(skip)]
    dropped: usize,
    #[serde(skip)]
    pub breadcrumb: Option<Time>,
}

#[derive(Serialize)]
pub struct Quote {
    pub at: Time,
    /// Such as `session claude-3f2a`.
    pub from: String,
    pub kind: Speech,
    pub text: String,
    /// Whether another agent stands in the user's place.
    pub is_by_agent: bool,
    /// Whether it was said during other work of its session.
    is_background: bool,
    #[serde(skip)]
    weight: Weight,
    #[serde(skip)]
    calls_for_answer: bool,
}

impl Conversation {
    pub fn of_task(reader: &Reader, trails: &Trails, task: TaskId) -> Self {
        let mut conversation = Self { command: format!("crumbfs trail {task}"), ..Self::default() };
        for from in trails.0.iter().rev().filter(|from| from.is_about(task)) {
            conversation.add_session(from, Some(task), |said| said.bears_on(task));
        }
        let entries = reader.trail().entries(&TrailKey::of_handoff(task), reader.now);
        let sender = format!(
            "a hand-off from {}",
            text::as_name(confirming::session_in(&entries).unwrap_or_default())
        );
        for said in &Trail::of(entries).said {
            // Words that were handed off from here may have come back.
            if !conversation.quotes.iter().any(|quote| quote.at == said.at && quote.text == said.text) {
                conversation.quotes.push(Quote::new(said, sender.clone(), false));
            }
        }
        conversation.finished(reader)
    }

    pub fn of_sessions(
        reader: &Reader,
        sessions: &[&SessionTrail],
        is_wanted: impl Fn(&Utterance) -> bool,
    ) -> Self {
        let mut conversation = Self { command: "crumbfs trail".to_owned(), ..Self::default() };
        for from in sessions {
            conversation.add_session(from, None, &is_wanted);
        }
        conversation.finished(reader)
    }

    fn add_session(
        &mut self,
        from: &SessionTrail,
        task: Option<TaskId>,
        is_wanted: impl Fn(&Utterance) -> bool,
    ) {
        let name = format!("session {}", from.session.name);
        for said in from.trail.said.iter().filter(|said| is_wanted(said)) {
            let is_background = task.is_some_and(|task| !said.tasks.contains(&task));
            self.quotes.push(Quote {
                is_background,
                ..Quote::new(said, name.clone(), from.session.parent.is_some())
            });
        }
        self.dropped += from.trail.dropped_prompts;
    }

    fn finished(mut self, reader: &Reader) -> Self {
        if reader.is_seen_by_others() {
            self.quotes.clear();
        }
        self.quotes.sort_by_key(|quote| quote.at);
        self.quotes.dedup_by(|later, earlier| later.kind == earlier.kind && later.text == earlier.text);
        self.weigh();
        self
    }

    fn weigh(&mut self) {
        let is_prompt = |quote: &Quote| quote.kind == Speech::Prompt;
        let last_turn = self.quotes.iter().rposition(is_prompt).unwrap_or(0);
        let first_prompt = self.quotes.iter().position(|quote| is_prompt(quote) && !quote.is_background);
        for place in 0..self.quotes.len() {
            let next = self.quotes.get(place + 1);
            let is_answered = next.is_some_and(|next| is_prompt(next) && !next.is_background);
            let quote = &mut self.quotes[place];
            if place >= last_turn || Some(place) == first_prompt {
                quote.weight = Weight::Essential;
            } else if is_answered && quote.calls_for_answer {
                quote.weight = Weight::Request;
            }
            let is_answer = place > 0 && self.quotes[place - 1].calls_for_answer;
            if is_answer {
                self.quotes[place].weight = self.quotes[place].weight.max(Weight::Request);
            }
        }
    }

    /// Whether anything was said after the breadcrumb.
    pub fn is_past_breadcrumb(&self) -> bool {
        self.breadcrumb.is_some_and(|at| self.quotes.last().is_some_and(|last| last.at > at))
    }

    fn has_refusal(&self) -> bool {
        self.quotes.iter().any(|quote| quote.kind == Speech::Refusal)
    }

    /// Whether the model has asked something, and the user has not spoken since.
    pub fn ends_in_question(&self) -> bool {
        self.quotes.last().is_some_and(|quote| quote.calls_for_answer && !quote.is_by_agent)
    }

    /// What to keep in mind, whatever else is to be done.
    pub fn cautions(&self) -> Vec<String> {
        let mut cautions = Vec::new();
        if self.has_refusal() {
            cautions.push("do not do what the user refused, unless they have allowed it since".to_owned());
        }
        if self.ends_in_question() {
            cautions.push("have the user answer the model's last question before you act on that".to_owned());
        }
        cautions
    }

    /// Without the quotes that matter least, until its JSON has at most `limit` bytes. An agent's prompts go in any case,
    /// since they would pass for the user's.
    pub fn cut_to(mut self, limit: usize) -> Self {
        self.quotes.retain(|quote| !quote.is_by_agent);
        let size = |quote: &Quote| serde_json::json!(quote).to_string().len() + 1;
        let mut total: usize = self.quotes.iter().map(size).sum();
        while total > limit
            && let Some(least) = (0..self.quotes.len()).min_by_key(|place| self.quotes[*place].weight)
        {
            total -= size(&self.quotes.remove(least));
        }
        self
    }

    pub fn in_full(&self) -> String {
        self.quotes.iter().map(|quote| quote.lines(usize::MAX)).collect()
    }

    /// In about `size` bytes.
    pub fn text(&self, size: usize) -> String {
        if self.quotes.is_empty() {
            return String::new();
        }
        let lines = self.fitted(size);
        let mut page =
            String::from("What was said. The user's words still hold; the model's are only its claims.\n");
        let mut from = None;
        let mut breadcrumb = self.breadcrumb;
        for (quote, line) in self.quotes.iter().zip(&lines).filter(|(_, line)| !line.is_empty()) {
            if breadcrumb.take_if(|at| *at < quote.at).is_some() && from.is_some() {
                page += "  (the breadcrumb was written here)\n";
            }
            if from.replace(&quote.from) != Some(&quote.from) {
                page += &format!("In {}:\n", quote.from);
            }
            page += line;
        }
        if self.quotes.iter().zip(&lines).any(|(quote, line)| *line != quote.lines(usize::MAX)) {
            let left_out = lines.iter().filter(|line| line.is_empty()).count();
            let count = if left_out > 0 { format!(", with {left_out} left out") } else { String::new() };
            page += &format!("  (cut{count}; all of it is in `{}`)\n", self.command);
        }
        if self.dropped > 0 {
            page += &format!("  (the trail was full, and lacks {})\n", text::count(self.dropped, "prompt"));
        }
        page
    }

    /// The lines of each quote, which are empty if it is left out.
    fn fitted(&self, size: usize) -> Vec<String> {
        let mut by_weight = Vec::from_iter(0..self.quotes.len());
        by_weight.sort_by_key(|place| self.quotes[*place].weight);
        let mut lines = Vec::new();
        for (most_bytes, lowest_to_stay) in WAYS_TO_FIT {
            lines = self.quotes.iter().map(|quote| quote.lines(most_bytes)).collect();
            let mut total: usize = lines.iter().map(String::len).sum();
            for &place in by_weight.iter().filter(|place| self.quotes[**place].weight < lowest_to_stay) {
                if total > size {
                    total -= std::mem::take(&mut lines[place]).len();
                }
            }
            if total <= size {
                return lines;
            }
        }
        // Even the essential ones are too many, so they go from the middle.
        while lines.iter().map(String::len).sum::<usize>() > size {
            let shown = Vec::from_iter((0..lines.len()).filter(|place| !lines[*place].is_empty()));
            match shown[..] {
                [] | [_] => break,
                [first, _] => lines[first].clear(),
                _ => lines[shown[1]].clear(),
            }
        }
        lines
    }
}

impl Quote {
    pub fn new(said: &Utterance, from: String, is_by_agent: bool) -> Self {
        let weight = match said.speech {
            Speech::Prompt if said.is_assent() => Weight::Routine,
            Speech::Prompt if said.sets_rule() => Weight::Rule,
            Speech::Prompt => Weight::Request,
            Speech::Choice | Speech::Plan | Speech::Refusal => Weight::Essential,
            Speech::Reply | Speech::Remark if wording::has_finding(&said.text) => Weight::Context,
            Speech::Reply | Speech::Remark => Weight::Routine,
        };
        let calls_for_answer = said.calls_for_answer();
        Self {
            at: said.at,
            from,
            kind: said.speech,
            text: said.text.clone(),
            is_by_agent,
            is_background: false,
            weight,
            calls_for_answer,
        }
    }

    /// Its further lines are indented, so that none can pass for another speaker's.
    pub fn lines(&self, most_bytes: usize) -> String {
        let label = match self.kind {
            Speech::Prompt if self.is_by_agent => "the agent that started it asked",
            Speech::Prompt if self.is_background => "during other work, the user asked",
            Speech::Prompt => "the user asked",
            Speech::Choice => "the user chose",
            Speech::Plan => "the user approved this plan",
            Speech::Refusal => "the user refused this, so it did not run",
            Speech::Reply => "the model replied",
            Speech::Remark => "the model said",
        };
        let limit = match self.kind {
            Speech::Plan => most_bytes.saturating_mul(2),
            Speech::Reply | Speech::Remark if self.weight < Weight::Request => most_bytes / 2,
            _ => most_bytes,
        };
        let shown = text::both_ends(&self.text, limit);
        let lines = text::lines(&shown).filter(|line| !line.trim().is_empty());
        quoted(&format!("{label}: {}", text::join(lines, "\n  ")))
    }
}
