//! The trail: what the hooks saw a session do, and heard it say.

pub mod action;
pub mod confirming;
pub mod entry;
pub mod keeping;
pub mod output;
pub mod shortening;
#[cfg(test)]
mod tests;
pub mod transcript;
mod tying;
pub mod wording;

use self::action::{Action, CallOutcome};
use self::entry::{CallEnd, Late, Seen, Speech, Stop, Todo, TrailEntry};
use self::keeping::MAX_ITEMS;
use crate::model::TaskId;
use crate::model::caller::Checkout;
use crate::model::time::{Span, Time};

pub const KEPT: Span = Span::minutes(14 * 24 * 60);
/// How many of the model's remarks stand for the reply that a turn never had.
pub const MAX_REMARKS: usize = 5;

/// One session's entries, put together.
#[derive(Debug, Default)]
pub struct Trail {
    pub said: Vec<Utterance>,
    pub steps: Vec<Step>,
    pub todos: Vec<Todo>,
    /// The entry that last changed the to-do list.
    pub todos_changed: Option<TrailEntry>,
    /// Whether it had yet to answer its last prompt.
    pub is_in_turn: bool,
    /// Why its last turn ended before its time, if it did.
    pub stop: Option<Stop>,
    /// Whether it has started again since its first prompt, and so may have forgotten that.
    pub has_restarted: bool,
    pub dropped_prompts: usize,
    /// As of its last entry.
    pub last_seen: Time,
    pub tree: String,
    held: Vec<TaskId>,
    /// How far the store's clock was ahead of this machine's at its last hook.
    stores_lead_millis: i64,
    is_turn_purged: bool,
}

/// Something that the user or the model said.
#[derive(Clone, Debug)]
pub struct Utterance {
    pub at: Time,
    pub tree: String,
    pub tasks: Vec<TaskId>,
    /// The tasks that it was not said about, and for which it may still hold.
    pub stands_for: Vec<TaskId>,
    pub speech: Speech,
    pub text: String,
    /// For a prompt: what was checked out, and when its turn ended.
    pub checkout: Checkout,
    pub answered: Option<Time>,
    has_led_to_claim: bool,
}

impl Utterance {
    pub fn bears_on(&self, task: TaskId) -> bool {
        self.tasks.contains(&task) || self.stands_for.contains(&task)
    }

    /// Whether it is the user's, and forbids or demands something.
    pub fn sets_rule(&self) -> bool {
        self.speech == Speech::Refusal || self.speech == Speech::Prompt && wording::sets_rule(&self.text)
    }

    pub fn is_assent(&self) -> bool {
        self.speech == Speech::Prompt && wording::is_assent(&self.text)
    }

    pub fn calls_for_answer(&self) -> bool {
        self.speech == Speech::Reply && wording::calls_for_answer(&self.text)
    }
}

/// One tool call.
#[derive(Clone, Debug)]
pub struct Step {
    /// The host's.
    pub id: String,
    /// The host's id for it in the background.
    pub job: Option<String>,
    pub began: Time,
    /// Its end, or else its beginning.
    pub at: Time,
    pub tree: String,
    pub tasks: Vec<TaskId>,
    pub action: Action,
    /// `None` if it never ended.
    pub outcome: Option<CallOutcome>,
    /// See [`CallEnd::detail`].
    pub detail: String,
}

impl Step {
    pub fn may_have_run(&self) -> bool {
        !matches!(self.outcome, Some(CallOutcome::Refused | CallOutcome::Denied))
    }

    /// As far as anything shows.
    pub fn has_ended_well(&self) -> bool {
        match self.outcome {
            Some(CallOutcome::Succeeded) => true,
            Some(CallOutcome::Unknown) => !output::reports_failure(&self.detail),
            _ => false,
        }
    }

    /// Whether it may have changed anything.
    pub fn is_work(&self) -> bool {
        self.may_have_run() && self.action.is_work()
    }

    /// An edit, a git commit, or any step of a task.
    pub fn is_real_work(&self) -> bool {
        match &self.action {
            Action::Edit(_) => true,
            Action::Run(command) if command.contains("git commit") => true,
            _ => !self.tasks.is_empty(),
        }
    }
}

impl Trail {
    /// From the entries of one file.
    pub fn of(entries: Vec<TrailEntry>) -> Self {
        let mut trail = Self { stores_lead_millis: confirming::stores_lead(&entries), ..Self::default() };
        for entry in confirming::confirmed(entries) {
            trail.add(entry);
        }
        trail
    }

    pub fn prompts(&self) -> impl DoubleEndedIterator<Item = &Utterance> {
        self.said.iter().filter(|utterance| utterance.speech == Speech::Prompt)
    }

    /// What it held at its last entry.
    pub fn last_tasks(&self) -> &[TaskId] {
        &self.held
    }

    fn steps_of_last_turn(&self) -> impl Iterator<Item = &Step> {
        let began = self.prompts().next_back().map_or(Time::EARLIEST, |prompt| prompt.at);
        self.steps.iter().filter(move |step| step.began >= began)
    }

    /// Adds what was found out afterwards, as if its last hook had seen it.
    pub fn add_late(&mut self, late: Late) {
        let at = late.at.map_or(self.last_seen, |at| Time(at.0.saturating_add(self.stores_lead_millis)));
        let tasks = self.held.clone();
        self.add(TrailEntry { at, tree: self.tree.clone(), tasks, source: None, seen: late.seen });
    }

    fn add(&mut self, entry: TrailEntry) {
        // A remark from a transcript is older than the entries before it.
        if !matches!(entry.seen, Seen::Said(Speech::Remark, _)) || entry.at > self.last_seen {
            self.last_seen = entry.at;
        }
        self.tree.clone_from(&entry.tree);
        let held_before = std::mem::replace(&mut self.held, entry.tasks.clone());
        self.add_seen(&entry);
        for task in entry.tasks.iter().filter(|task| !held_before.contains(task)) {
            self.add_claim(*task, entry.at);
        }
    }

    fn add_seen(&mut self, entry: &TrailEntry) {
        match entry.seen.clone() {
            Seen::Began => self.has_restarted = !self.said.is_empty(),
            Seen::Prompt { text, branch, revision } => {
                self.is_in_turn = true;
                self.is_turn_purged = false;
                self.stop = None;
                self.said.push(Utterance {
                    checkout: Checkout { branch, revision },
                    ..utterance(entry, Speech::Prompt, text)
                });
            }
            Seen::Said(speech, text) => self.add_words(utterance(entry, speech, text)),
            Seen::Call { id, action, outcome, detail, job } => {
                let TrailEntry { at, tree, tasks, .. } = entry.clone();
                self.add_call(Step { id, job, began: at, at, tree, tasks, action, outcome, detail });
            }
            Seen::CallEnded(end) => self.end_call(entry, end),
            Seen::SubagentBegan(id) => self.add_subagent(id),
            Seen::Todos(todos) => {
                self.todos = todos;
                self.todos_changed = Some(entry.clone());
            }
            Seen::Todo(todo) => {
                self.change_todo(todo);
                self.todos_changed = Some(entry.clone());
            }
            Seen::TurnEnded => self.end_turn(entry.at),
            Seen::Stopped(stop) => self.stop = Some(stop),
            Seen::Purged => self.is_turn_purged = true,
            Seen::PromptsDropped(count) => self.dropped_prompts += count,
            Seen::Confirmed { .. } | Seen::Output(_) => {}
        }
    }

    fn end_turn(&mut self, at: Time) {
        self.stop = None;
        self.is_in_turn = false;
        if let Some(prompt) = self.said.iter_mut().rfind(|said| said.speech == Speech::Prompt) {
            prompt.answered.get_or_insert(at);
        }
    }

    fn add_words(&mut self, mut new: Utterance) {
        let turn =
            self.said.iter().rposition(|said| said.speech == Speech::Prompt).map_or(0, |prompt| prompt + 1);
        let speech = new.speech;
        if speech.is_models() && new.tasks.is_empty() {
            new.tasks = self.tasks_of_last_act();
        }
        if speech == Speech::Reply {
            let repeats =
                |said: &mut Utterance| said.speech == Speech::Remark && new.text.contains(&said.text);
            self.said.extract_if(turn.., repeats).for_each(drop);
        }
        let place = turn + self.said[turn..].partition_point(|said| said.at <= new.at);
        self.said.insert(place, new);
        match speech {
            Speech::Reply => self.drop_remarks(turn, 0),
            Speech::Remark => self.drop_remarks(turn, MAX_REMARKS),
            _ => {}
        }
    }

    /// The report on a task comes after the call that has closed it.
    fn tasks_of_last_act(&self) -> Vec<TaskId> {
        let of_step = self.steps_of_last_turn().last().map(|step| &step.tasks);
        of_step.or(self.prompts().next_back().map(|prompt| &prompt.tasks)).cloned().unwrap_or_default()
    }

    fn drop_remarks(&mut self, turn: usize, latest: usize) {
        let places = Vec::from_iter(
            (turn..self.said.len()).filter(|place| self.said[*place].speech == Speech::Remark),
        );
        let remarks = Vec::from_iter(places.iter().map(|place| self.said[*place].text.as_str()));
        for needless in wording::needless_remarks(&remarks, latest) {
            self.said.remove(places[needless]);
        }
    }

    fn add_call(&mut self, mut step: Step) {
        if step.outcome.is_none() {
            // It has gone on after a limit or an error.
            self.stop = None;
        }
        let is_its_start = |earlier: &Step| earlier.id == step.id && earlier.outcome.is_none();
        if let Some(place) = self.steps.iter().rposition(is_its_start).filter(|_| step.outcome.is_some()) {
            let start = self.steps.remove(place);
            step.began = start.began;
            step.job = step.job.or(start.job);
            // A call that closes a task is still a step of that task.
            step.tasks.extend(start.tasks);
            // A hook may have added to a subagent's prompt since.
            if matches!(start.action, Action::Delegate(_)) {
                step.action = start.action;
            }
        }
        self.add_refusal(&step);
        self.steps.push(step);
    }

    fn end_call(&mut self, entry: &TrailEntry, end: CallEnd) {
        let is_meant = |step: &&mut Step| step.id == end.id || step.job.as_ref() == Some(&end.id);
        let Some(step) = self.steps.iter_mut().rfind(is_meant) else { return };
        // A subagent's own end comes before that of the call which waits for it.
        if step.outcome.is_none() && step.id != end.id || step.outcome == Some(end.outcome) {
            return;
        }
        if step.outcome == Some(CallOutcome::InBackground) {
            step.at = entry.at;
        }
        step.outcome = Some(match &step.action {
            Action::Run(command) if step.job.is_some() => action::judged(command, end.outcome),
            _ => end.outcome,
        });
        if !end.detail.is_empty() {
            step.detail = end.detail;
        }
        let step = step.clone();
        self.add_refusal(&step);
    }

    /// A refusal is an instruction, so it stands among the words.
    fn add_refusal(&mut self, step: &Step) {
        if step.outcome != Some(CallOutcome::Refused) {
            return;
        }
        let mut text = step.action.describe();
        if !step.detail.is_empty() {
            text += &format!("\nand said: {}", step.detail);
        }
        let Step { at, tree, tasks, .. } = step.clone();
        let entry = TrailEntry { at, tree, tasks, source: None, seen: Seen::Began };
        let place = self.said.iter().rposition(|said| said.at <= at).map_or(0, |earlier| earlier + 1);
        self.said.insert(place, utterance(&entry, Speech::Refusal, text));
    }

    /// Hosts do not say which call has started a subagent, so they are taken to start in order.
    fn add_subagent(&mut self, id: String) {
        let is_known = self.steps.iter().any(|step| step.job.as_ref() == Some(&id));
        let awaits_one = |step: &&mut Step| {
            let is_open = matches!(step.outcome, None | Some(CallOutcome::InBackground));
            is_open && step.job.is_none() && matches!(step.action, Action::Delegate(_))
        };
        if let Some(step) = self.steps.iter_mut().find(awaits_one).filter(|_| !is_known) {
            step.job = Some(id);
        }
    }

    fn change_todo(&mut self, todo: Todo) {
        match self.todos.iter_mut().find(|old| old.id == todo.id) {
            Some(old) => {
                if !todo.text.is_empty() {
                    old.text = todo.text;
                }
                if !todo.status.is_empty() {
                    old.status = todo.status;
                }
            }
            None => self.todos.push(todo),
        }
        self.todos.retain(|todo| todo.status != "deleted" && !todo.text.is_empty());
        self.todos.drain(..self.todos.len().saturating_sub(MAX_ITEMS));
    }
}

fn utterance(entry: &TrailEntry, speech: Speech, text: String) -> Utterance {
    Utterance {
        at: entry.at,
        tree: entry.tree.clone(),
        tasks: entry.tasks.clone(),
        stands_for: Vec::new(),
        speech,
        text,
        checkout: Checkout::default(),
        answered: None,
        has_led_to_claim: false,
    }
}
