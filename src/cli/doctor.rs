//! Checking FUSE, the mount and the store.

use std::fmt;
use std::process::ExitCode;

use serde::Serialize;

use super::output::Output;
use super::project::Project;
use super::session::Session;
use crate::fuse::{self, Health};
use crate::model::{Kind, Result, graph, text};
use crate::ops::memory;
use crate::store::Reader;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Ok,
    Warning,
    Failure,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    verdict: Verdict,
    detail: String,
    fix: Option<String>,
}

impl Finding {
    fn new(check: &'static str, if_wrong: Verdict, result: Result<String>) -> Self {
        match result {
            Ok(detail) => Self { check, verdict: Verdict::Ok, detail, fix: None },
            Err(error) => Self { check, verdict: if_wrong, detail: error.cause, fix: Some(error.fix) },
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let verdict = match self.verdict {
            Verdict::Ok => "ok  ",
            Verdict::Warning => "warn",
            Verdict::Failure => "FAIL",
        };
        write!(f, "{verdict}  {}: {}", self.check, self.detail)?;
        self.fix.as_ref().map_or(Ok(()), |fix| write!(f, "\n      fix: {fix}"))
    }
}

pub fn run(project: Project, rebuild: bool, output: &Output) -> Result<ExitCode> {
    let fuse = fuse::check_available().map(|()| "available".to_owned());
    let mut findings = vec![Finding::new("fuse", Verdict::Warning, fuse), mount(&project)];
    match Session::of(project) {
        Err(error) => findings.push(Finding::new("store", Verdict::Failure, Err(error))),
        Ok(session) => findings.extend([
            Finding::new("store", Verdict::Failure, integrity(&session)),
            Finding::new("log", Verdict::Failure, fold(&session, rebuild)),
            Finding::new("links", Verdict::Warning, session.read(loops)),
            Finding::new("memory", Verdict::Warning, session.read(memory_index)),
        ]),
    }
    output.list(&findings)?;
    Ok(ExitCode::from(u8::from(findings.iter().any(|finding| finding.verdict == Verdict::Failure))))
}

fn mount(project: &Project) -> Finding {
    let path = project.mount_point.display();
    let wrong = |verdict, cause: String, fix: &str| {
        Finding::new("mount", verdict, Err(Kind::Unavailable.because(cause, fix)))
    };
    const REMOUNT: &str = "run `crumbfs unmount`, then `crumbfs mount`";
    match fuse::health(&project.mount_point) {
        Health::Absent => {
            wrong(Verdict::Warning, format!("nothing is mounted at {path}"), "run `crumbfs mount`")
        }
        Health::Dead => wrong(
            Verdict::Failure,
            format!("the mount at {path} has died; see {}", project.log_file().display()),
            "run `crumbfs mount`",
        ),
        Health::Silent => wrong(Verdict::Failure, format!("the mount at {path} does not answer"), REMOUNT),
        Health::Answers(there) if there.source != project.location.to_string() => {
            wrong(Verdict::Warning, format!("{path} shows another store, {}", there.source), REMOUNT)
        }
        Health::Answers(_) => Finding::new("mount", Verdict::Ok, Ok(format!("{path} answers"))),
    }
}

fn integrity(session: &Session) -> Result<String> {
    const FIX: &str = "copy the file aside, try `crumbfs export`, and put a backup in its place";
    match session.store.integrity_errors() {
        Ok(integrity_errors) if integrity_errors.is_empty() => {
            Ok(format!("{} is sound", session.store.location()))
        }
        Ok(integrity_errors) => Err(Kind::Unavailable
            .because(format!("the store is damaged: {}", text::one_line(&integrity_errors.join("; "))), FIX)),
        Err(error) => Err(Kind::Unavailable.because(error.cause, FIX)),
    }
}

fn fold(session: &Session, rebuild: bool) -> Result<String> {
    if rebuild {
        session.write(|tx| tx.rebuild())?;
    }
    match session.read(|reader| reader.mismatches())?.as_slice() {
        [] => Ok("replaying it gives the current values".to_owned()),
        [first, rest @ ..] => Err(Kind::Unavailable.because(
            format!("{first} and {} more differ from the log", rest.len()),
            "run `crumbfs doctor --rebuild`",
        )),
    }
}

fn loops(reader: &Reader) -> Result<String> {
    let task_set = reader.outstanding_tasks()?;
    match graph::loops(&task_set, task_set.tasks().iter().map(|task| task.id))?.first() {
        None => Ok("no tasks wait on each other".to_owned()),
        Some(members) => Err(Kind::Loop.because(
            format!("tasks wait on each other: {}", graph::describe_loop(members)),
            "drop one of these links",
        )),
    }
}

/// Claude Code loads only this much of `MEMORY.md`.
fn memory_index(reader: &Reader) -> Result<String> {
    let index = reader.value(&memory::index())?.unwrap_or_default();
    let size = format!(
        "the index has {} and {} bytes",
        text::count(text::lines(&text::decode(&index)).count(), "line"),
        index.len()
    );
    if text::lines(&text::decode(&index)).count() <= 200 && index.len() <= 25_000 {
        return Ok(size);
    }
    Err(Kind::TooLarge.because(
        format!("{size}, and Claude Code loads only 200 lines or 25 KB"),
        "merge or `crumbfs forget` some memories",
    ))
}
