//! What a task still lacks before it can count as done.

use serde::Serialize;

use crate::model::proof::criteria::Count;
use crate::model::proof::verify::Run;
use crate::model::proof::{Requirement, Verdict};
use crate::model::time::Span;
use crate::model::{Result, TaskId, text};
use crate::ops::config;
use crate::ops::proof::Evidence;
use crate::ops::run::attempt;
use crate::store::Reader;
use crate::view::layout::excerpt;
use crate::view::reach::Reach;

#[derive(Serialize)]
pub struct OpenProof {
    criteria: Option<Count>,
    verify: Option<Verdict>,
    failure: Option<Failure>,
    pub needs_review: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    needs_landing: bool,
    /// Whether a run has started the reader on this task.
    #[serde(skip)]
    pub is_in_run: bool,
}

#[derive(Serialize)]
struct Failure {
    exit_code: u8,
    /// Who ran it and where, if that was in another work tree.
    elsewhere: Option<String>,
    /// The end of what it printed, if this machine's trail has that.
    output: Option<String>,
    #[serde(skip)]
    age: Span,
}

impl OpenProof {
    pub fn load(reader: &Reader, id: TaskId) -> Result<Self> {
        let evidence = Evidence::of(reader, id)?;
        let failure = match &evidence.last_run {
            Some(run) if evidence.verdict == Some(Verdict::Failed) => Some(Failure::of(reader, id, run)),
            _ => None,
        };
        let required = config::done_needs(reader)?;
        Ok(Self {
            criteria: Count::of(&evidence.criteria),
            verify: evidence.verdict,
            failure,
            needs_review: required.contains(&Requirement::Review),
            needs_landing: required.contains(&Requirement::Landed),
            is_in_run: attempt::of_caller(reader)?.is_some_and(|attempt| attempt.task == id),
        })
    }

    /// Whether finishing takes more than the protocol says.
    pub fn asks_for_anything(&self) -> bool {
        self.needs_review || self.needs_landing || self.criteria.is_some() || self.verify.is_some()
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// What is left to show, once the work itself is finished.
    pub fn last_steps(&self, id: TaskId) -> Vec<String> {
        let mut steps = Vec::new();
        if self.criteria.is_some_and(|count| count.ticked < count.total) {
            steps.push("meet and tick its remaining criteria".to_owned());
        }
        match self.verify {
            None | Some(Verdict::Removed) => {}
            Some(Verdict::Passed) => {
                steps.push(format!("run `crumbfs verify {id}` if any file has changed since it passed"));
            }
            Some(_) => steps.push(format!("run `crumbfs verify {id}`")),
        }
        steps
    }

    pub fn how_to_close(&self, id: TaskId, reach: Reach) -> String {
        if self.is_in_run {
            return "stop".to_owned();
        }
        if self.needs_review {
            let with_files = format!("write `review: TEXT` to tasks/{id}/status");
            return reach.advise(with_files, format_args!("review {id} TEXT"));
        }
        match reach {
            _ if self.needs_landing => format!("`crumbfs land {id}`"),
            Reach::Files => format!("`rm -r tasks/{id}`"),
            Reach::Commands => format!("`crumbfs done {id}`"),
        }
    }

    pub fn text(&self, id: TaskId, size: usize) -> String {
        let mut page = String::new();
        if let Some(count) = self.criteria {
            page += &format!("Criteria: {count}\n");
        }
        if let Some(failure) = &self.failure {
            page += &failure.text(id, size);
        }
        page
    }
}

impl Failure {
    fn of(reader: &Reader, id: TaskId, run: &Run) -> Self {
        let mut elsewhere = None;
        if run.by.tree != reader.caller.tree() {
            elsewhere = Some(format!("{} in {}", text::as_name(&run.by.name), text::as_place(&run.by.tree)));
        }
        Self {
            exit_code: run.exit_code,
            elsewhere,
            output: reader.trail().verify_output(id, run.by.at, reader.now),
            age: reader.now.since(run.by.at),
        }
    }

    fn text(&self, id: TaskId, size: usize) -> String {
        let mut page = format!("`crumbfs verify {id}` failed");
        if let Some(who) = &self.elsewhere {
            page += &format!(" for {who}");
        }
        page += &format!(" {} ago, with exit code {}.", self.age.roughly(), self.exit_code);
        let output = self.output.as_deref().unwrap_or_default();
        if output.is_empty() {
            return page + "\n";
        }
        // Quoting makes each line longer, and it is the end that must fit.
        let end = text::tail(output, size / 2);
        page + " Its output ended:\n" + &excerpt(end, size, "`crumbfs resume --json`")
    }
}
