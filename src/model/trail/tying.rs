//! Which task a session's words and steps belong to.
//!
//! An entry belongs to the tasks that were held as it was written. But the request for a task comes before its claim.

use super::entry::Speech;
use super::{Trail, Utterance, wording};
use crate::model::TaskId;
use crate::model::time::Time;

impl Trail {
    /// Gives a task what led to its claim: the turn in which that was made, and the discussion that this turn ends.
    pub fn add_claim(&mut self, task: TaskId, claimed: Time) {
        let prompt = self.prompt_of_turn_at(claimed);
        let turn_began = prompt.map_or(claimed, |prompt| self.said[prompt].at);
        let has_worked_first = self.has_worked_between(turn_began, claimed);
        for step in &mut self.steps {
            let was_running = step.outcome.is_none() || step.at >= claimed;
            let is_in_turn = step.began >= turn_began || prompt.is_none() && step.at == self.last_seen;
            if is_in_turn && step.began <= claimed && (was_running || step.tasks.is_empty()) {
                add(&mut step.tasks, task);
            }
        }
        let Some(prompt) = prompt else { return };
        let first = self.start_of_discussion(prompt);
        self.add_background(task, first);
        for utterance in self.said[first..].iter_mut().filter(|utterance| utterance.at <= claimed) {
            if utterance.tasks.contains(&task) {
                continue;
            }
            if !has_worked_first && !utterance.has_led_to_claim {
                untie_from_held_tasks(utterance);
            }
            utterance.tasks.push(task);
            utterance.has_led_to_claim = true;
        }
    }

    /// Of what was said before a task's discussion, these bear on it: the question that offered it, the request that
    /// a mere "yes" carries on, and the user's rules. One that names another task does not.
    fn add_background(&mut self, task: TaskId, discussion: usize) {
        let mut seeks_request = self.said[discussion].is_assent();
        if let Some(question) = self.said[..discussion].last_mut().filter(|said| said.calls_for_answer()) {
            add(&mut question.tasks, task);
        }
        for earlier in self.said[..discussion].iter_mut().rev() {
            let is_request = seeks_request && earlier.speech == Speech::Prompt && !earlier.is_assent();
            seeks_request &= !is_request;
            let names_its_task = earlier.tasks.iter().any(|its| mentions(&earlier.text, *its));
            if earlier.sets_rule() && (!names_its_task || is_request) || is_request && !names_its_task {
                add(&mut earlier.stands_for, task);
            }
        }
    }

    /// For work on a task that was never claimed: it gets all that has no task from then on.
    pub fn add_unclaimed_work(&mut self, task: TaskId, since: Time) {
        self.add_claim(task, since);
        let of_steps = self.steps.iter_mut().map(|step| (step.at, &mut step.tasks));
        let of_words = self.said.iter_mut().map(|utterance| (utterance.at, &mut utterance.tasks));
        let of_todos = self.todos_changed.iter_mut().map(|change| (change.at, &mut change.tasks));
        for (at, tasks) in of_steps.chain(of_words).chain(of_todos) {
            if at >= since && tasks.is_empty() {
                tasks.push(task);
            }
        }
    }

    /// Whether the user asked it for anything but to carry on with this task.
    pub fn has_request_besides(&self, task: TaskId) -> bool {
        let is_other_request = |prompt: &Utterance| {
            prompt.tasks.is_empty() && !prompt.is_assent() && !mentions(&prompt.text, task)
        };
        self.prompts().any(is_other_request)
    }

    fn prompt_of_turn_at(&self, time: Time) -> Option<usize> {
        let place = self.said.iter().rposition(|said| said.speech == Speech::Prompt && said.at <= time)?;
        let had_ended = self.said[place].answered.is_some_and(|answered| answered < time);
        if had_ended { None } else { Some(place) }
    }

    fn has_worked_between(&self, start: Time, end: Time) -> bool {
        self.steps.iter().any(|step| step.began >= start && step.at < end && step.action.is_work())
    }

    /// Goes back over the turns with no task that a prompt answers or adds to.
    fn start_of_discussion(&self, mut prompt: usize) -> usize {
        while let Some(earlier) = self.said[..prompt].iter().rposition(|said| said.speech == Speech::Prompt) {
            let turn = &self.said[earlier..prompt];
            let is_short = wording::leans_on_last_turn(&self.said[prompt].text);
            let was_open =
                self.said[earlier].answered.is_none() || turn.iter().any(Utterance::calls_for_answer);
            if !self.said[earlier].tasks.is_empty() || !is_short && !was_open {
                break;
            }
            prompt = earlier;
        }
        prompt
    }
}

/// A request that went straight to another task was not about the ones that happened to be held.
fn untie_from_held_tasks(request: &mut Utterance) {
    let (named, others) = request.tasks.iter().partition(|held| mentions(&request.text, **held));
    request.tasks = named;
    if request.sets_rule() {
        request.stands_for = others;
    }
}

fn add(tasks: &mut Vec<TaskId>, task: TaskId) {
    if !tasks.contains(&task) {
        tasks.push(task);
    }
}

/// As `#42`, `task 42` or `tasks/42` do.
fn mentions(words: &str, task: TaskId) -> bool {
    let words = words.to_lowercase();
    let is_whole_number =
        |(at, found): (usize, &str)| !words[at + found.len()..].starts_with(char::is_numeric);
    ["#", "task ", "tasks/"]
        .iter()
        .any(|start| words.match_indices(&format!("{start}{task}")).any(is_whole_number))
}
