//! The part of `resume` for work with no task: a session's that stopped in this work tree, or the reader's own.

use serde::Serialize;

use super::activity::{SessionWork, first_steps};
use super::git_report::GitReport;
use super::record::is_claim_or_breadcrumb;
use crate::git::Baseline;
use crate::model::caller::Checkout;
use crate::model::history::change::Commit;
use crate::model::session::Liveness;
use crate::model::time::{Span, Time};
use crate::model::trail::entry::{Speech, Todo};
use crate::model::trail::{KEPT, Step, Trail, Utterance};
use crate::model::{Result, TaskId};
use crate::store::Reader;
use crate::view::layout::{git_excerpt, sequence};
use crate::view::trail::conversation::Conversation;
use crate::view::trail::{SessionTrail, Trails, is_here};
use crate::work::since::WorkSince;

/// More than one is shown, because the session that carries on after a crash may crash as well.
const MAX_SESSIONS: usize = 3;
const RECENT_COMMITS: u32 = 500;
/// With these a model says that it has not finished.
const UNFINISHED: [&str; 14] = [
    "could not",
    "couldn't",
    "haven't",
    "have not",
    "left to",
    "next",
    "not done",
    "not yet",
    "remain",
    "so far",
    "still",
    "to do",
    "todo",
    "unfinished",
];

#[derive(Serialize)]
pub struct Crash {
    /// The earliest first.
    sessions: Vec<SessionWork>,
    said: Conversation,
    /// Whether the last had answered its prompt.
    had_answered: bool,
    /// Whether the last is the reader's.
    pub is_own: bool,
    #[serde(rename = "since")]
    git: GitReport,
    /// Whether the last had answered, and nothing shows that anything was left.
    #[serde(skip)]
    pub seems_finished: bool,
    #[serde(skip)]
    pub last_seen: Time,
    #[serde(skip)]
    age: Span,
    #[serde(skip)]
    pub baseline: Baseline,
    /// The task that the reader should do first, or else after this.
    #[serde(skip)]
    pub beside: Option<Beside>,
}

#[derive(Clone, Copy)]
pub enum Beside {
    After(TaskId),
    Before(TaskId),
}

struct CrashedSession<'t> {
    from: &'t SessionTrail,
    work: SessionWork,
    start: Baseline,
}

impl Crash {
    /// Unless `with_own`, the reader's session is passed over.
    pub fn find(reader: &Reader, trails: &Trails, with_own: bool) -> Result<Option<Self>> {
        let last = trails.last_conversation(reader);
        let is_reported = |from: &SessionTrail| {
            if from.is_readers_own {
                return with_own && may_have_forgotten(from);
            }
            let is_last = last.is_some_and(|last| std::ptr::eq(last, from));
            has_left_work(from) || is_last && !from.is_cleared && awaits_user(&from.trail)
        };
        if !trails.0.iter().any(is_reported) {
            return Ok(None);
        }
        let mut crashed = crashed_sessions(reader, trails, is_reported)?;
        crashed.truncate(MAX_SESSIONS);
        crashed.reverse();
        let (Some(earliest), Some(latest)) = (crashed.first(), crashed.last()) else { return Ok(None) };
        let from = latest.from;
        let had_answered = !from.trail.is_in_turn && from.trail.prompts().next().is_some();
        let sessions = Vec::from_iter(crashed.iter().map(|session| session.from));
        // A request may go on after the task that it began with.
        let is_wanted =
            |said: &Utterance| said.tasks.is_empty() || crashed.iter().any(|one| said.at == one.start.began);
        let names = sessions.iter().map(|from| from.session.name.clone()).collect();
        Ok(Some(Self {
            said: Conversation::of_sessions(reader, &sessions, is_wanted),
            had_answered,
            is_own: from.is_readers_own,
            seems_finished: had_answered && !says_more_is_left(&from.trail),
            last_seen: from.trail.last_seen,
            age: reader.now.since(from.session.seen),
            baseline: Baseline { sessions: names, began: earliest.start.at, ..earliest.start.clone() },
            sessions: crashed.into_iter().map(|session| session.work).collect(),
            git: GitReport::default(),
            beside: None,
        }))
    }

    pub fn add_git(&mut self, since: &WorkSince) {
        self.git = GitReport::new(&self.baseline, since, self.has_work_in_trail());
    }

    /// Whether it had done nothing yet, and was asked only what that other work was.
    pub fn only_repeats(&self, other: &Conversation) -> bool {
        let mut prompts = self.said.quotes.iter().filter(|quote| quote.kind == Speech::Prompt);
        !self.has_work_in_trail()
            && prompts.all(|prompt| other.quotes.iter().any(|quote| quote.text == prompt.text))
    }

    fn has_work_in_trail(&self) -> bool {
        self.sessions.iter().any(|session| session.has_work)
    }

    pub fn text(&self, size: usize) -> String {
        let mut page = match self.is_own {
            true => "\n## Your own work so far, with no task\n".to_owned(),
            false => format!("\n## A session stopped here {} ago, with no task\n", self.age.roughly()),
        };
        page += &self.said.text(size / 2);
        for session in &self.sessions {
            page += &format!("From {}", session.text(size / 3 / self.sessions.len(), "crumbfs trail"));
        }
        if !self.git.lines.is_empty() {
            page += "Since it began, in git:\n";
            page += &git_excerpt(&self.git.lines, size / 6);
        }
        page + &self.advice()
    }

    fn advice(&self) -> String {
        let mut steps = self.git.steps.clone();
        steps.extend(first_steps(&self.sessions, &self.git));
        let record = match self.beside {
            Some(Beside::Before(id)) => {
                format!("claim task {id} if the user's request is part of it, or else make a task for it")
            }
            _ => "make a task for the user's request".to_owned(),
        };
        let (word, last_step) = if self.seems_finished && steps.is_empty() {
            ("finish", "it had answered that request, so only check that its work is complete.".to_owned())
        } else if self.git.has_work || self.has_work_in_trail() {
            ("continue", format!("{record}, review the work above, and do only what is left."))
        } else {
            ("start", format!("{record}, and plan it. Nothing was changed yet."))
        };
        if let Some(Beside::After(id)) = self.beside {
            return format!(
                "Recovery: {word} later: task {id} comes first. Tell the user of this request.\n"
            );
        }
        steps.splice(0..0, self.said.cautions());
        format!(
            "Recovery: {word}: unless the user now asks for something else, {}\n",
            sequence(&steps, &last_step)
        )
    }
}

/// Those that nobody has carried on from, the latest first.
fn crashed_sessions<'t>(
    reader: &Reader,
    trails: &'t Trails,
    is_reported: impl Fn(&SessionTrail) -> bool,
) -> Result<Vec<CrashedSession<'t>>> {
    let recent = reader.last_commits(RECENT_COMMITS, reader.now.minus(KEPT))?;
    let belongs = |tree: &str, tasks: &[TaskId]| tasks.is_empty() && is_here(reader, tree);
    let mut crashed = Vec::new();
    // The trails come latest first, so this covers the sessions after each one.
    let mut carried_on = Time::EARLIEST;
    for from in &trails.0 {
        let start = if is_reported(from) { start_without_task(from, &recent) } else { None };
        let Some(start) = start else {
            // It is no crash to report, and may have carried on from the earlier ones.
            carried_on = carried_on.max(carried_on_at(reader, from));
            continue;
        };
        if from.trail.last_seen <= carried_on && !from.is_readers_own || !is_here(reader, &from.trail.tree) {
            continue;
        }
        let work = SessionWork::of(from, start.at, reader.zone(), belongs);
        let has_open_words = from.trail.is_in_turn || from.is_readers_own || awaits_user(&from.trail);
        if has_open_words || work.as_ref().is_some_and(|work| work.has_work) {
            crashed.push(CrashedSession {
                from,
                work: work.unwrap_or_else(|| SessionWork::idle(from)),
                start,
            });
        }
    }
    Ok(crashed)
}

/// A compaction leaves a session with a summary. One host says nothing when it has made one.
fn may_have_forgotten(own: &SessionTrail) -> bool {
    !own.is_cleared && (own.trail.has_restarted || own.trail.steps.iter().any(Step::is_real_work))
}

fn has_left_work(from: &SessionTrail) -> bool {
    let trail = &from.trail;
    // Closing a terminal ends a session cleanly, but in the middle of its turn.
    let was_cut_short = from.has_stopped && trail.is_in_turn;
    match from.session.liveness {
        _ if from.is_cleared => false,
        Liveness::Gone => true,
        Liveness::Live => was_cut_short,
        Liveness::Ended => {
            was_cut_short || trail.steps.iter().any(|step| step.is_work()) && says_more_is_left(trail)
        }
    }
}

/// By its to-do list, its last call or its last reply.
fn says_more_is_left(trail: &Trail) -> bool {
    let last_reply = trail.said.last().filter(|said| said.speech == Speech::Reply);
    let reply = last_reply.map(|reply| reply.text.to_lowercase()).unwrap_or_default();
    let last_work = trail.steps.iter().rfind(|step| step.action.is_work());
    trail.todos.iter().any(Todo::is_open)
        || last_work.is_some_and(|step| !step.has_ended_well())
        || UNFINISHED.iter().any(|words| reply.contains(words))
        || awaits_user(trail)
}

/// Whether its last words put a question, or are a plan on which no work has begun.
fn awaits_user(trail: &Trail) -> bool {
    let has_fresh_plan = |said: &Utterance| {
        said.speech == Speech::Plan && !trail.steps.iter().any(|step| step.began > said.at && step.is_work())
    };
    trail.said.last().is_some_and(Utterance::calls_for_answer) || trail.said.iter().any(has_fresh_plan)
}

/// Where a session's work with no task began: at its first prompt after its last work on a task, or else at its first
/// step after that. `began` is the time of the prompt that this work answers.
fn start_without_task(from: &SessionTrail, recent: &[Commit]) -> Option<Baseline> {
    let after = last_work_on_a_task(from, recent);
    let baseline = |at: Time, began: Time, Checkout { branch, revision }: Checkout| Baseline {
        task: None,
        tree: Some(from.session.tree.clone()),
        branch,
        revision,
        at,
        began,
        sessions: Vec::new(),
    };
    if let Some(prompt) = from.trail.prompts().find(|prompt| prompt.at > after && prompt.tasks.is_empty()) {
        return Some(baseline(prompt.at, prompt.at, prompt.checkout.clone()));
    }
    let step = from.trail.steps.iter().find(|step| step.began > after)?;
    let asked = from.trail.prompts().rfind(|prompt| prompt.at <= step.began);
    Some(baseline(step.began, asked.map_or(step.began, |prompt| prompt.at), Checkout::default()))
}

fn last_work_on_a_task(from: &SessionTrail, recent: &[Commit]) -> Time {
    let mut last = Time::EARLIEST;
    for step in &from.trail.steps {
        if !step.tasks.is_empty() {
            last = last.max(step.at);
        }
    }
    for prompt in from.trail.prompts().filter(|prompt| !prompt.tasks.is_empty()) {
        last = last.max(prompt.at);
    }
    for commit in recent {
        if from.session.goes_by(&commit.actor) && is_claim_or_breadcrumb(commit) {
            last = last.max(commit.at);
        }
    }
    last
}

/// When a session began, if it has done real work here. It was told then of any earlier crash. One that only
/// answered a question has not carried on from it.
fn carried_on_at(reader: &Reader, from: &SessionTrail) -> Time {
    let steps = &from.trail.steps;
    let has_worked = steps.iter().any(|step| is_here(reader, &step.tree) && step.is_real_work());
    if has_worked { steps[0].began } else { Time::EARLIEST }
}
