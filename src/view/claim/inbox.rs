//! What waits on a person, each with the command that settles it.

use std::fmt;

use serde::Serialize;
use strum::IntoStaticStr;

use super::agents::LISTED_FOR;
use super::asker::AskerState;
use crate::model::claim::Claim;
use crate::model::code::{Code, CodeClues};
use crate::model::graph::Graph;
use crate::model::history::change::Scope;
use crate::model::problem::Problem;
use crate::model::proof::Verdict;
use crate::model::proof::criteria::Count;
use crate::model::request::{Awaits, Request};
use crate::model::session::{Liveness, Session};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::name::{self, TaskEntry};
use crate::model::task::record::STATE;
use crate::model::task::state::Status;
use crate::model::time::{Span, Time};
use crate::model::{Result, text};
use crate::ops::graph::queue;
use crate::ops::proof::Evidence;
use crate::ops::session::{liveness, waking};
use crate::ops::{claim, task};
use crate::store::Reader;
use crate::view::code::review::ReviewCard;
use crate::view::layout::excerpt;
use crate::view::quoting::quoted;
use crate::view::task::task_line::TaskLine;

/// The local setting that says up to when conflicts have been dismissed.
pub const DISMISSED: &str = "conflicts dismissed";

const PASSED_THEN: &str = "passed at its last run";
const TASK_TEXT_BYTES: usize = 600;

#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Inbox(pub Vec<InboxItem>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
pub enum ItemKind {
    Question,
    Review,
    Blocked,
    GoneHolder,
    Limited,
    NotWoken,
    Conflict,
    FinishedEpic,
}

#[derive(Debug, Serialize)]
pub struct InboxItem {
    pub kind: ItemKind,
    pub task: Option<TaskLine>,
    /// The file that a conflict is in.
    pub path: Option<String>,
    /// The agent that it comes from, or is about.
    pub from: Option<String>,
    /// For a question, a review or a blocked task.
    pub asker: Option<AskerState>,
    pub since: Time,
    pub text: String,
    /// For a review, how its criteria and its `verify` command stand.
    pub proof: Option<String>,
    pub review: Option<ReviewCard>,
    pub fix: String,
    #[serde(skip)]
    pub age: Span,
}

impl InboxItem {
    fn new(kind: ItemKind, since: Time, text: String, fix: String) -> Self {
        Self {
            kind,
            task: None,
            path: None,
            from: None,
            asker: None,
            since,
            text,
            proof: None,
            review: None,
            fix,
            age: Span(0),
        }
    }

    /// For a review. What git shows also settles how its test stands, and how to approve it.
    pub fn add_code(&mut self, examine: impl FnOnce(&CodeClues) -> Option<Code>) {
        let Some(review) = &mut self.review else { return };
        let Some(code) = examine(&review.clues) else { return };
        review.add_code(&code);
        let id = review.clues.task;
        if review.needs_landing() {
            self.fix = self.fix.replace(
                &format!("approve with `crumbfs done {id}`"),
                &format!("approve and merge it with `crumbfs land {id}`"),
            );
        }
        if !code.changed.is_empty() || !code.uncommitted.is_empty() {
            self.fix =
                self.fix.replace(&format!("`crumbfs show {id}`"), &format!("`crumbfs show {id} --diff`"));
        }
        let verdict = match code.is_pass_current {
            Some(true) => "passed on the code as it is",
            Some(false) => Verdict::Outdated.phrase(),
            None => return,
        };
        self.proof = self.proof.take().map(|proof| proof.replace(PASSED_THEN, verdict));
    }

    /// The same for as long as it waits.
    pub fn identity(&self) -> u64 {
        let task = self.task.as_ref().map(|task| task.id);
        text::fingerprint(format!("{:?} {task:?} {:?} {:?}", self.kind, self.path, self.since).bytes())
    }

    pub fn heading(&self) -> String {
        let (from, path) =
            (self.from.as_deref().unwrap_or_default(), self.path.as_deref().unwrap_or_default());
        match self.kind {
            ItemKind::Question => format!("Question from {from}"),
            ItemKind::Review => format!("Review requested by {from}"),
            ItemKind::Blocked => format!("Blocked by {from}"),
            ItemKind::Limited => format!("At a usage limit: {from}"),
            ItemKind::NotWoken => format!("Not woken: {from}"),
            ItemKind::GoneHolder => format!("Holder gone: {from}"),
            ItemKind::Conflict => format!("Conflict in {path}"),
            ItemKind::FinishedEpic => "Finished epic".to_owned(),
        }
    }
}

impl Inbox {
    pub fn load(reader: &Reader) -> Result<Self> {
        let graph = Graph::new(reader);
        let mut items = conflicts(reader)?;
        reader.expect_all_claims()?;
        let of_tasks = reader.each(&reader.watched_tasks()?, |task| {
            let mut found = match reader.request(task)? {
                Some(request) => of_requests(reader, task, &request)?,
                None => Vec::from_iter(without_request(reader, task)?),
            };
            for item in &mut found {
                item.task = Some(TaskLine::new(&graph, task)?);
            }
            Ok(found)
        })?;
        items.extend(of_tasks.into_iter().flatten());
        items.extend(of_sessions(reader)?);
        for item in &mut items {
            item.age = reader.now.since(item.since);
        }
        items.sort_by_key(|item| (item.kind, item.since));
        Ok(Self(items))
    }
}

fn of_requests(reader: &Reader, task: &TaskIndexRow, first: &Request) -> Result<Vec<InboxItem>> {
    let mut items = vec![of_request(reader, task, first)?];
    if let Some(review) = &first.then {
        let fix = format!("see `crumbfs show {}`, and answer its question first", task.id);
        items.push(InboxItem { fix, ..of_request(reader, task, review)? });
    }
    Ok(items)
}

fn of_request(reader: &Reader, task: &TaskIndexRow, request: &Request) -> Result<InboxItem> {
    let id = task.id;
    let said = request.text.clone();
    let answer = format!("`crumbfs answer {id} TEXT`");
    let item = match request.awaits {
        Awaits::Answer => {
            InboxItem::new(ItemKind::Question, request.by.at, said, format!("reply with {answer}"))
        }
        Awaits::Review => {
            let evidence = Evidence::of(reader, id)?;
            let criteria = Count::of(&evidence.criteria).map(|count| format!("criteria {count}"));
            let verify = evidence.verdict.map(|verdict| match (verdict, &evidence.last_run) {
                (Verdict::Passed, Some(run)) => {
                    format!("verify {PASSED_THEN}, by {}", text::one_line(&run.by.name))
                }
                _ => format!("verify {}", verdict.phrase()),
            });
            let fix = format!(
                "see `crumbfs show {id}`; approve with `crumbfs done {id}`, or send it back with {answer}"
            );
            let proof =
                Some(text::join(criteria.into_iter().chain(verify), " · ")).filter(|proof| !proof.is_empty());
            InboxItem {
                proof,
                review: ReviewCard::load(reader, task)?,
                ..InboxItem::new(ItemKind::Review, request.by.at, said, fix)
            }
        }
    };
    // The request may not carry the agent's name. So use the holder's, unless the task has changed hands since.
    let holder = task
        .state
        .holder
        .as_ref()
        .filter(|holder| holder.since <= request.by.at)
        .map(|holder| holder.name.clone());
    Ok(InboxItem {
        from: holder.or(Some(request.by.name.clone())),
        asker: AskerState::of(reader, &request.by)?,
        ..item
    })
}

/// The first that applies.
fn without_request(reader: &Reader, task: &TaskIndexRow) -> Result<Option<InboxItem>> {
    for find in [blocked, gone_holder, limited_holder, finished_epic] {
        if let Some(item) = find(reader, task)? {
            return Ok(Some(item));
        }
    }
    Ok(None)
}

/// A person who blocks a task knows of it.
fn blocked(reader: &Reader, task: &TaskIndexRow) -> Result<Option<InboxItem>> {
    let Some(blocker) = reader.blocker(task)? else { return Ok(None) };
    let id = task.id;
    let reason = task.state.reason.clone().unwrap_or_default();
    let fix = format!(
        "let it go on with `crumbfs answer {id} TEXT`, or drop it with `crumbfs cancel {id} --force`"
    );
    Ok(Some(InboxItem {
        asker: AskerState::of(reader, &blocker)?,
        from: Some(blocker.name),
        ..InboxItem::new(ItemKind::Blocked, blocker.at, reason, fix)
    }))
}

fn limited_holder(reader: &Reader, task: &TaskIndexRow) -> Result<Option<InboxItem>> {
    let Some(claim) = claim::of(reader, task)?.filter(Claim::is_limited) else { return Ok(None) };
    let fix = format!("wait for the reset, or have another agent run `crumbfs claim {}`", task.id);
    Ok(claim.session().map(|session| of_limit(reader, session, fix)))
}

/// Those that are limited with no task, and those that could not be woken.
fn of_sessions(reader: &Reader) -> Result<Vec<InboxItem>> {
    let mut items = Vec::new();
    for session in reader.sessions_since(reader.now.minus(LISTED_FOR))? {
        if waking::has_missed_reply(reader, &session) {
            let text = "its host would not wake it, so it has not heard your reply".to_owned();
            let fix = format!("give it any prompt, in {}", session.tree);
            let from = Some(session.shown_name().to_owned());
            items.push(InboxItem { from, ..InboxItem::new(ItemKind::NotWoken, session.seen, text, fix) });
        }
        let is_on_its_own = session.told.tasks.is_empty() && session.parent.is_none();
        if session.limit.is_some() && is_on_its_own && liveness::of(reader, &session) == Liveness::Live {
            items.push(of_limit(
                reader,
                &session,
                "prompt it after the reset, or start another agent there".to_owned(),
            ));
        }
    }
    Ok(items)
}

fn of_limit(reader: &Reader, session: &Session, fix: String) -> InboxItem {
    let mut text = format!("it has stopped in {}", session.tree);
    if let Some(resets) = session.limit.and_then(|limit| limit.resets) {
        text += &format!(", until {}", resets.local(reader.zone()));
    }
    InboxItem {
        from: Some(session.shown_name().to_owned()),
        ..InboxItem::new(ItemKind::Limited, session.seen, text, fix)
    }
}

/// A holder whose process died, or who has let a task in progress lapse.
fn gone_holder(reader: &Reader, task: &TaskIndexRow) -> Result<Option<InboxItem>> {
    let Some(claim) = claim::of(reader, task)? else { return Ok(None) };
    let has_lapsed_in_progress = claim.has_lapsed && task.state.status == Status::InProgress;
    let (since, what) = match (claim.dead_session(), claim.lease.expires()) {
        (Some(session), _) => (session.seen, "its process died"),
        (None, Some(expires)) if has_lapsed_in_progress => {
            (expires, "its lease and grace period have run out")
        }
        _ => return Ok(None),
    };
    let id = task.id;
    let holder = &claim.holder;
    let mut text = format!("{what}, in {}", claim.tree());
    let mut fix = format!("start an agent there to carry on, or free the task with `crumbfs reclaim {id}`");
    if reader.machine().has_vanished(claim.tree()) {
        text += ", which is gone";
        fix = format!("free the task with `crumbfs reclaim {id}`");
        let snapshots = reader.snapshots().and_then(|snapshots| snapshots.last_of(claim.tree()));
        if snapshots.is_ok_and(|last| last.is_some()) {
            fix = format!("bring its files into another work tree with `crumbfs recover {id}`, and {fix}");
        }
    }
    Ok(Some(InboxItem {
        from: Some(holder.name.clone()),
        ..InboxItem::new(ItemKind::GoneHolder, since, text, fix)
    }))
}

fn finished_epic(reader: &Reader, task: &TaskIndexRow) -> Result<Option<InboxItem>> {
    if !queue::is_finished_epic(reader, task)? {
        return Ok(None);
    }
    let mut since = Time::default();
    for child in reader.linking_to(task.id, crate::model::task::field::Field::Parent)? {
        since = since
            .max(reader.stat(&Scope::Task(child).address(STATE))?.map(|stat| stat.at).unwrap_or_default());
    }
    let fix = format!("close it with `crumbfs done {}`", task.id);
    Ok(Some(InboxItem::new(ItemKind::FinishedEpic, since, String::new(), fix)))
}

/// Those that nobody has dismissed, or settled by saving the file again or by closing its task.
fn conflicts(reader: &Reader) -> Result<Vec<InboxItem>> {
    let dismissed = reader.meta(DISMISSED)?.and_then(|at| at.parse().ok()).map_or(Time::EARLIEST, Time);
    let mut items = Vec::new();
    for problem in reader.conflicts_after(dismissed)? {
        if last_change(reader, &problem)? > Some(problem.at) {
            continue;
        }
        let task = problem.task.map(|id| reader.task(id)).transpose()?.flatten();
        let fix = format!("{}. `crumbfs inbox --dismiss` leaves every conflict as it is", problem.fix);
        items.push(InboxItem {
            task: task.map(|task| TaskLine::new(&Graph::new(reader), &task)).transpose()?,
            path: Some(problem.path),
            ..InboxItem::new(ItemKind::Conflict, problem.at, problem.cause, fix)
        });
    }
    Ok(items)
}

fn last_change(reader: &Reader, problem: &Problem) -> Result<Option<Time>> {
    let time_of = |address| Ok(reader.stat(&address)?.map(|stat| stat.at));
    let (folder, file) = problem.path.rsplit_once('/').unwrap_or_default();
    let Some(id) = problem.task.filter(|_| folder.starts_with("tasks")) else {
        return Scope::parse(folder).map_or(Ok(None), |scope| time_of(scope.address(file)));
    };
    let is_closed = reader.task(id)?.is_some_and(|task| !task.is_outstanding());
    let closed = if is_closed { time_of(Scope::Task(id).address(STATE))? } else { None };
    Ok(closed.max(match TaskEntry::parse(file) {
        Ok(TaskEntry::File(task_file)) => Some(reader.changed_at(id, |name| task_file.depends_on(name))?),
        Ok(TaskEntry::Notes) => time_of(task::notes(id))?,
        _ => time_of(Scope::Context.address(name::task_key(id, file)))?,
    }))
}

impl fmt::Display for Inbox {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, item) in self.0.iter().enumerate() {
            writeln!(
                f,
                "{}{}, {} ago",
                if index > 0 { "\n" } else { "" },
                text::one_line(&item.heading()),
                item.age.roughly()
            )?;
            item.task.iter().try_for_each(|task| writeln!(f, "  {task}"))?;
            write!(f, "{}", quoted(&item.text))?;
            item.review.iter().try_for_each(|review| write_review(f, review))?;
            item.proof.iter().try_for_each(|proof| writeln!(f, "  {proof}"))?;
            writeln!(f, "  → {}", text::one_line(&item.fix))?;
        }
        Ok(())
    }
}

fn write_review(f: &mut fmt::Formatter, review: &ReviewCard) -> fmt::Result {
    if !review.task_text.is_empty() {
        let source = format!("`crumbfs show {}`", review.clues.task);
        write!(f, "  the task says:\n{}", excerpt(&review.task_text, TASK_TEXT_BYTES, &source))?;
    }
    if let Some(code) = review.code.as_ref().filter(|code| !code.commits.is_empty()) {
        let branch =
            code.branch.as_ref().map_or(String::new(), |branch| format!(" on {}", text::as_name(branch)));
        writeln!(f, "  {}{branch}", text::count(code.commits.len(), "commit"))?;
    }
    review.facts().iter().try_for_each(|(label, value)| writeln!(f, "  {label}: {}", text::one_line(value)))
}
