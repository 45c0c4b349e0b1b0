//! Checking the store.

use std::fmt;

use clap::Args;
use serde::Serialize;

use crate::commands::{Command, Runner, WriteKind};
use crate::model::graph::loops;
use crate::model::memory::beyond_claudes_limit;
use crate::model::{Kind, Result, text};
use crate::ops::history::trim;
use crate::ops::memory;
use crate::store::{FORMAT, Reader, Tx};

#[derive(Args)]
pub struct CheckStore {
    /// Rebuild every current value and the index from the log
    #[arg(long)]
    pub rebuild: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckResult {
    Ok,
    Warning,
    Failure,
}

#[derive(Serialize)]
pub struct Finding {
    check: &'static str,
    pub verdict: CheckResult,
    detail: String,
    fix: Option<String>,
}

impl Finding {
    pub fn new(check: &'static str, if_wrong: CheckResult, result: Result<String>) -> Self {
        match result {
            Ok(detail) => Self { check, verdict: CheckResult::Ok, detail, fix: None },
            Err(error) => Self { check, verdict: if_wrong, detail: error.cause, fix: Some(error.fix) },
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let verdict = match self.verdict {
            CheckResult::Ok => "ok  ",
            CheckResult::Warning => "warn",
            CheckResult::Failure => "FAIL",
        };
        write!(f, "{verdict}  {}: {}", self.check, self.detail)?;
        self.fix.as_ref().map_or(Ok(()), |fix| write!(f, "\n      fix: {fix}"))
    }
}

impl Command for CheckStore {
    type Output = Vec<Finding>;

    fn run(self, runner: &Runner) -> Result<Vec<Finding>> {
        let mut findings = vec![
            Finding::new("store", CheckResult::Failure, integrity(runner)),
            Finding::new("log", CheckResult::Failure, replay(runner, self.rebuild)),
            Finding::new("links", CheckResult::Warning, runner.read(loops)),
            Finding::new("memory", CheckResult::Warning, runner.read(memory_index)),
            Finding::new("format", CheckResult::Warning, format(runner)),
            saving(runner),
        ];
        if let Err(error) = runner.read(trim::check_erasing_has_finished) {
            findings.push(Finding::new("purge", CheckResult::Failure, Err(error)));
        }
        Ok(findings)
    }
}

/// Reading works on a full disk and in a locked store, so only a save can show either.
fn saving(runner: &Runner) -> Finding {
    let save = |tx: &mut Tx| tx.set_meta("last checked", &tx.now.to_string());
    let saved = runner.transact(WriteKind::Durable, save).and_then(|()| runner.store().check_room());
    // In a sandbox that is as it should be.
    let is_read_only = saved.as_ref().is_err_and(|error| error.kind == Kind::StoreReadOnly);
    let if_wrong = if is_read_only { CheckResult::Warning } else { CheckResult::Failure };
    Finding::new("saving", if_wrong, saved.map(|()| "a trial save succeeded".to_owned()))
}

fn format(runner: &Runner) -> Result<String> {
    match runner.store().why_only_a_copy() {
        Some(refusal) => Err(refusal.clone()),
        None => Ok(format!("the store has the current format, {FORMAT}")),
    }
}

fn integrity(runner: &Runner) -> Result<String> {
    const FIX: &str = "copy the file aside, try `crumbfs export`, and put a backup in its place";
    match runner.store().integrity_errors() {
        Ok(errors) if errors.is_empty() => Ok(format!("{} is intact", runner.store().location())),
        Ok(errors) => Err(Kind::Unavailable
            .because(format!("the store is damaged: {}", text::one_line(&errors.join("; "))), FIX)),
        Err(error) => Err(Kind::Unavailable.because(error.cause, FIX)),
    }
}

fn replay(runner: &Runner, rebuild: bool) -> Result<String> {
    if rebuild {
        runner.transact(WriteKind::Durable, |tx| tx.rebuild())?;
    }
    match runner.read(|reader| reader.mismatches())?.as_slice() {
        [] => Ok("replaying it gives the current values".to_owned()),
        [first, rest @ ..] => Err(Kind::Unavailable.because(
            format!(
                "the log gives another result for {}, such as {first}",
                text::count(rest.len() + 1, "value")
            ),
            "run `crumbfs doctor --rebuild`",
        )),
    }
}

fn loops(reader: &Reader) -> Result<String> {
    let outstanding = reader.outstanding_tasks()?;
    match loops::from(&outstanding, outstanding.tasks().iter().map(|task| task.id))?.first() {
        None => Ok("no tasks wait on each other".to_owned()),
        Some(members) => Err(Kind::Loop.because(
            format!("tasks wait on each other: {}", loops::describe(members)),
            "drop one of these links",
        )),
    }
}

fn memory_index(reader: &Reader) -> Result<String> {
    let index = reader.value(&memory::index())?.unwrap_or_default();
    let size = format!(
        "the index has {} and {} bytes",
        text::count(text::lines(&text::decode(&index)).count(), "line"),
        index.len()
    );
    if beyond_claudes_limit(&text::decode(&index)).is_empty() {
        return Ok(size);
    }
    Err(Kind::TooLarge.because(
        format!("{size}, and Claude Code loads only 200 lines or 25 KB"),
        "merge or `crumbfs forget` some memories",
    ))
}
