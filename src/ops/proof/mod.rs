//! Proof of done: whether a task meets what `done-needs` asks, and who may approve its review.

pub mod verify;

use serde_json::json;

use super::code::Unlanded;
use super::config::CommandSetting;
use super::run::attempt;
use super::session::liveness;
use super::{Force, claim, code, config};
use crate::model::claim::holder::is_same_name;
use crate::model::code::Landing;
use crate::model::graph::TaskSource;
use crate::model::proof::criteria::{self, Count, Criterion};
use crate::model::proof::verify::Run;
use crate::model::proof::{Proof, Requirement, Verdict};
use crate::model::request::{Awaits, Request};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::{DEFINITION, STATE, TaskRecord};
use crate::model::task::state;
use crate::model::{self, Error, Kind, Result, TaskId, text};
use crate::store::{Reader, Tx};

const MAX_NAMED_CRITERIA: usize = 5;

/// What a task has to show, as far as the store alone can tell.
#[derive(Debug, Default)]
pub struct Evidence {
    pub criteria: Vec<Criterion>,
    pub command: Option<String>,
    /// Whether that is the project's, since the task names none.
    pub is_projects_command: bool,
    /// The last run in the work tree of the work, or else the last of all.
    pub last_run: Option<Run>,
    runs: Vec<Run>,
    /// A pass may be on files that have changed since.
    pub verdict: Option<Verdict>,
}

impl Evidence {
    pub fn of(reader: &Reader, id: TaskId) -> Result<Self> {
        let record = reader.record(id)?;
        let source = record.get(DEFINITION).unwrap_or_default();
        let runs = verify::runs(&record);
        let mut command = model::proof::verify::command(source);
        let mut is_projects_command = command.is_none();
        if let Some(attempt) = attempt::on_task(reader, id, &record.state())? {
            command = attempt.test;
            is_projects_command = attempt.is_projects_test;
        } else if is_projects_command {
            command = projects_command(reader, &record, &runs)?;
        }
        let task = if runs.len() > 1 { reader.task(id)? } else { None };
        let tree = task.map(|task| verify::tree_of_work(reader, &task)).transpose()?.flatten();
        let last_run = runs.iter().rfind(|run| Some(&run.by.tree) == tree.as_ref()).or(runs.last()).cloned();
        let verdict = Verdict::of(command.as_deref(), last_run.as_ref());
        Ok(Self { criteria: criteria::parse(source), command, is_projects_command, last_run, runs, verdict })
    }

    /// Lets a pass count only if it was on the files as they are now.
    fn compare_files(&mut self, tx: &mut Tx, is_approval: bool) -> Result<()> {
        self.verdict =
            self.verdict.map(|verdict| if verdict == Verdict::Passed { Verdict::Outdated } else { verdict });
        for run in self.runs.iter().rev() {
            let has_passed = Verdict::of(self.command.as_deref(), Some(run)) == Some(Verdict::Passed);
            if has_passed && verify::is_current(tx, run, is_approval)? {
                (self.last_run, self.verdict) = (Some(run.clone()), Some(Verdict::Passed));
                return Ok(());
            }
        }
        if let Some(run) = self.last_run.as_ref().filter(|_| self.verdict == Some(Verdict::Outdated))
            && run.files.is_some()
            && is_approval
            && !verify::is_in_reach(tx, run)?
        {
            self.verdict = Some(Verdict::Uncompared);
        }
        Ok(())
    }

    /// Of criteria and verify, the ones that it does not meet. A task that has neither meets both.
    fn unmet(&self) -> Vec<Requirement> {
        let has_unticked = self.criteria.iter().any(|criterion| !criterion.ticked);
        let is_unverified = self.verdict.is_some_and(|verdict| verdict != Verdict::Passed);
        [has_unticked.then_some(Requirement::Criteria), is_unverified.then_some(Requirement::Verify)]
            .into_iter()
            .flatten()
            .collect()
    }
}

/// It is no test of a parent with no work of its own, nor of a task that was closed without it.
fn projects_command(reader: &Reader, record: &TaskRecord, runs: &[Run]) -> Result<Option<String>> {
    let Some(command) = CommandSetting::Verify.get(reader)? else { return Ok(None) };
    let state = record.state();
    let applies = match state.status.is_closed() {
        true => runs.iter().any(|run| run.command == model::proof::verify::digest(&command)),
        false => state.was_claimed || reader.children(record.id)?.is_empty(),
    };
    Ok(applies.then_some(command))
}

/// Whether the caller is the agent that made a request, or one that carries on in its place.
pub fn is_requester(reader: &Reader, task: &TaskIndexRow, request: &Request) -> Result<bool> {
    let caller = &reader.caller;
    let by = &request.by;
    if let Some(name) = &caller.name {
        let is_holders_name = task.state.holder.as_ref().is_some_and(|holder| holder.is_named(name));
        if is_same_name(name, &by.name) || is_holders_name {
            return Ok(true);
        }
    }
    let is_in_its_tree = reader.is_here(&by.origin, &by.host, &by.tree)?;
    if caller.session.is_none() {
        let is_same_client = by.connection.is_some() && by.connection.as_deref() == caller.mcp_client();
        // With no name and no session, all that tells two writers apart is their login and their work tree.
        let is_same_login = caller.name.is_none() && by.session.is_none() && by.name == caller.login;
        return Ok(is_same_client || is_same_login && is_in_its_tree);
    }
    if by.session.as_ref().is_some_and(|asker| caller.is_session_name(asker)) {
        return Ok(true);
    }
    if caller.name.is_some() {
        return Ok(false);
    }
    match (claim::of(reader, task)?, &by.session) {
        (Some(claim), _) => Ok(claim.relation_to(caller).may_write()),
        (None, Some(asker)) => Ok(is_in_its_tree && !liveness::is_live(reader, asker)?),
        (None, None) => Ok(is_in_its_tree),
    }
}

/// Whether the task awaits a review that the caller may give.
pub fn is_reviewer(reader: &Reader, task: &TaskIndexRow) -> Result<bool> {
    let request = reader.request(task)?;
    let Some(review) = request.as_ref().and_then(|request| request.awaiting(Awaits::Review)) else {
        return Ok(false);
    };
    Ok(!is_requester(reader, task, review)?)
}

/// How a task comes to be marked done.
#[derive(Clone, Copy)]
pub(in crate::ops) struct Closing<'c> {
    pub is_approval: bool,
    pub force: Force,
    pub grounds: Grounds<'c>,
}

/// What is known of a closing task's test, beyond its last run.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::ops) enum Grounds<'g> {
    Usual,
    /// `land` has run it, on the files that matter.
    Landed(&'g Landing),
    /// A reviewer knows that it fails.
    FailureAccepted,
}

impl<'g> Grounds<'g> {
    pub fn landing(self) -> Option<&'g Landing> {
        match self {
            Self::Landed(landing) => Some(landing),
            Self::Usual | Self::FailureAccepted => None,
        }
    }
}

/// The proof of a task that is about to be marked done. It fails if that lacks something which `done-needs` asks, if its
/// test has failed, or if its question is unanswered.
pub(super) fn check(tx: &mut Tx, task: &TaskIndexRow, closing: Closing) -> Result<Proof> {
    // These rules are there to hold agents to them, so only a person can override them.
    let is_overridden = closing.force == Force::Yes && !tx.caller.is_agent();
    let request = tx.request(task)?;
    if !is_overridden && request.as_ref().is_some_and(|request| request.awaits == Awaits::Answer) {
        let fix = format!("reply with `crumbfs answer {} TEXT`", task.id);
        let fix =
            tx.caller.advice(with_ways_out(task.id, &fix), "answer it first, on its page or in the inbox");
        return Err(not_yet(task.id, "its question is unanswered", &fix));
    }
    let required = config::done_needs(tx)?;
    let evidence = current_evidence(tx, task.id, closing, &required)?;
    let awaits_review = request.is_some_and(|request| request.awaiting(Awaits::Review).is_some());
    let mut not_met = evidence.unmet();
    // A parent that nobody claimed has no work of its own, and its children were each reviewed.
    let needs_review = required.contains(&Requirement::Review)
        && (task.state.was_claimed || tx.children(task.id)?.is_empty());
    not_met.extend((!closing.is_approval && (awaits_review || needs_review)).then_some(Requirement::Review));
    let mut blocking =
        Vec::from_iter(not_met.iter().copied().filter(|unmet| is_blocking(*unmet, &required, &evidence)));
    if closing.grounds == Grounds::FailureAccepted && closing.is_approval && !tx.caller.is_agent() {
        blocking.retain(|unmet| required.contains(unmet));
    }
    if !blocking.is_empty() && !is_overridden {
        let (cause, fix) = explain(tx, task.id, &blocking, &evidence, awaits_review);
        let is_for_failure_alone = !blocking.iter().any(|unmet| required.contains(unmet));
        let usual = if is_for_failure_alone { with_ways_out(task.id, &fix) } else { fix };
        let for_lead = text::join(blocking.iter().map(|unmet| advice_for_lead(task.id, *unmet)), "; then ");
        return Err(not_yet(task.id, &cause, &tx.caller.advice(usual, for_lead)));
    }
    let must_have_landed = required.contains(&Requirement::Landed);
    let tree = verify::tree_of_work(tx, task)?.unwrap_or_else(|| tx.caller.tree().into_owned());
    let mut left_behind = None;
    if let Some(Unlanded { work, problem }) =
        code::unlanded(tx, task, &tree, closing.grounds.landing().is_some())?
    {
        if must_have_landed && !is_overridden && closing.grounds.landing().is_none() {
            return Err(not_yet(task.id, &problem.cause, &problem.fix));
        }
        if work.is_some() {
            warn_though_done(tx, task.id, problem)?;
        }
        left_behind = work;
    }
    not_met.extend((must_have_landed && left_behind.is_some()).then_some(Requirement::Landed));
    if closing.is_approval
        && let Some(verdict @ (Verdict::Outdated | Verdict::Uncompared)) = evidence.verdict
    {
        let cause = format!("its verify command {}", verdict.phrase());
        warn_though_done(
            tx,
            task.id,
            Kind::Busy.because(cause, format!("test it with `crumbfs verify {}`", task.id)),
        )?;
    }
    // Keep only the run that the verdict is based on, so that the closed task's summary shows that one.
    if evidence.runs.len() > 1 {
        verify::keep_runs(tx, task.id, evidence.last_run.as_slice())?;
    }
    Ok(Proof {
        criteria: Count::of(&evidence.criteria),
        verify: evidence.verdict,
        approved_by: closing.is_approval.then(|| tx.caller.author_name().to_owned()),
        not_met,
        landed: closing.grounds.landing().cloned(),
        left_behind,
    })
}

fn current_evidence(tx: &mut Tx, id: TaskId, closing: Closing, required: &[Requirement]) -> Result<Evidence> {
    let mut evidence = Evidence::of(tx, id)?;
    if closing.grounds.landing().is_some_and(|landing| landing.is_tested) {
        evidence.last_run = evidence.runs.last().cloned();
        evidence.verdict = Verdict::of(evidence.command.as_deref(), evidence.last_run.as_ref());
        return Ok(evidence);
    }
    match evidence.compare_files(tx, closing.is_approval) {
        // Files that cannot be read must not stop a closing that needs no proof.
        Err(_) if !required.contains(&Requirement::Verify) => {}
        compared => compared?,
    }
    Ok(evidence)
}

fn warn_though_done(tx: &mut Tx, id: TaskId, lack: Error) -> Result<()> {
    let cause = format!("task {id} is done, but {}", lack.cause);
    tx.warn(format!("tasks/{id}/status"), Some(id), Error { cause, ..lack })
}

fn not_yet(id: TaskId, cause: &str, fix: &str) -> Error {
    Kind::Busy.because(format!("task {id} cannot be done yet: {cause}"), fix)
}

fn advice_for_lead(id: TaskId, unmet: Requirement) -> String {
    match unmet {
        Requirement::Criteria => "tick those that are met, on the task's page".to_owned(),
        Requirement::Verify => {
            format!("have its agent make the test pass, or run `crumbfs verify {id}` in its work tree")
        }
        Requirement::Review => "wait for its agent to ask for a review, and approve that".to_owned(),
        Requirement::Landed => format!("run `crumbfs land {id}` in a terminal"),
    }
}

fn with_ways_out(id: TaskId, fix: &str) -> String {
    format!(
        "{fix}. To drop the task, run `crumbfs cancel {id}`; a person can also run `crumbfs done {id} --force`"
    )
}

/// The proof of a parent that closes by itself, or `None` if `done-needs` asks for something that takes a person
/// or an agent.
pub fn unattended(reader: &Reader, id: TaskId) -> Result<Option<Proof>> {
    let (evidence, required) = (Evidence::of(reader, id)?, config::done_needs(reader)?);
    let not_met = evidence.unmet();
    let has_own_work =
        reader.task(id)?.is_some_and(|task| task.state.was_claimed) || reader.children(id)?.is_empty();
    let takes_someone = not_met.iter().any(|unmet| is_blocking(*unmet, &required, &evidence))
        || evidence.command.is_some() && required.contains(&Requirement::Verify)
        || has_own_work && required.contains(&Requirement::Review);
    let (criteria, verify) = (Count::of(&evidence.criteria), evidence.verdict);
    Ok((!takes_someone).then_some(Proof { criteria, verify, not_met, ..Proof::default() }))
}

/// For a record that has just been closed.
pub fn keep_in(record: &mut TaskRecord, proof: &Proof) {
    if *proof != Proof::default() {
        record.set(
            STATE,
            Some(state::with_detail(record.get(STATE).unwrap_or_default(), Proof::KEY, Some(json!(proof)))),
        );
    }
}

fn is_blocking(unmet: Requirement, required: &[Requirement], evidence: &Evidence) -> bool {
    match (unmet, evidence.verdict) {
        (Requirement::Verify, Some(Verdict::Failed)) => true,
        // A command that was removed cannot be made to pass. The record still tells of it.
        (Requirement::Verify, Some(Verdict::Removed)) => false,
        _ => required.contains(&unmet),
    }
}

/// The criteria that are not ticked, if `done-needs` asks for them.
pub fn lack_of_criteria(reader: &Reader, id: TaskId) -> Result<Option<String>> {
    let evidence = Evidence::of(reader, id)?;
    let is_needed = config::done_needs(reader)?.contains(&Requirement::Criteria);
    if !is_needed || !evidence.unmet().contains(&Requirement::Criteria) {
        return Ok(None);
    }
    let (cause, fix) = explain_criteria(id, &evidence.criteria);
    Ok(Some(format!("{cause}; {fix}")))
}

/// Tells the worker now what would stop its reviewer later.
pub(super) fn warn_before_review(tx: &mut Tx, task: &TaskIndexRow) -> Result<()> {
    let (id, evidence, required) = (task.id, Evidence::of(tx, task.id)?, config::done_needs(tx)?);
    let mut blocking = evidence.unmet();
    blocking.retain(|unmet| is_blocking(*unmet, &required, &evidence));
    if blocking.is_empty() {
        return Ok(());
    }
    let (cause, fix) = explain(tx, id, &blocking, &evidence, true);
    let cause = format!("the review is requested, but task {id} cannot be approved yet: {cause}");
    tx.warn(format!("tasks/{id}/status"), Some(id), Error { kind: Kind::Busy, cause, fix })
}

/// The cause and the fix.
fn explain(
    reader: &Reader,
    id: TaskId,
    unmet: &[Requirement],
    evidence: &Evidence,
    awaits_review: bool,
) -> (String, String) {
    let explain_one = |unmet: &Requirement| match unmet {
        Requirement::Criteria => explain_criteria(id, &evidence.criteria),
        Requirement::Verify => {
            let (verdict, run) =
                (evidence.verdict.unwrap_or(Verdict::NotRun), format!("run `crumbfs verify {id}`"));
            let fix = if verdict == Verdict::Failed { format!("fix the failure and {run}") } else { run };
            match evidence
                .last_run
                .as_ref()
                .filter(|run| run.by.tree != reader.caller.tree() && verdict != Verdict::NotRun)
            {
                Some(run) => (
                    format!("in {} its verify command {}", run.by.tree, verdict.phrase()),
                    format!("{fix} there, or check out its work here and run it here"),
                ),
                None => (format!("its verify command {}", verdict.phrase()), fix),
            }
        }
        Requirement::Landed => ("it has not landed".to_owned(), format!("run `crumbfs land {id}`")),
        Requirement::Review if awaits_review => (
            "its review is still open, and whoever asked for a review cannot approve it".to_owned(),
            match reader.caller.session {
                Some(_) => "leave it for the reviewer, and take another task".to_owned(),
                None => format!(
                    "leave it for the reviewer, who runs `crumbfs land {id} --as NAME` or `crumbfs done {id} --as NAME`"
                ),
            },
        ),
        Requirement::Review => (
            "it has not been reviewed".to_owned(),
            format!("ask for a review with `crumbfs review {id}`, or write `review: TEXT` to its status"),
        ),
    };
    let (causes, fixes): (Vec<String>, Vec<String>) = unmet.iter().map(explain_one).unzip();
    (causes.join("; "), fixes.join("; then "))
}

fn explain_criteria(id: TaskId, criteria: &[Criterion]) -> (String, String) {
    let open = Vec::from_iter(criteria.iter().zip(1..).filter(|(criterion, _)| !criterion.ticked));
    let named = &open[..open.len().min(MAX_NAMED_CRITERIA)];
    let names = text::join(
        named.iter().map(|(criterion, number)| format!("{number} {}", text::quote(&criterion.text))),
        ", ",
    );
    let more = if open.len() > named.len() { ", and more" } else { "" };
    let numbers = text::join(named.iter().map(|(_, number): &(_, usize)| number), ",");
    (
        format!("criteria not ticked, {} of {}: {names}{more}", open.len(), criteria.len()),
        format!(
            "meet them, and tick their boxes in tasks/{id}/task.md or with `crumbfs edit {id} --tick {numbers}`"
        ),
    )
}
