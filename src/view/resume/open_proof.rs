//! What a task still lacks before it can count as done.

use serde::Serialize;

use super::layout::excerpt;
use crate::model::proof::criteria::Count;
use crate::model::proof::{Requirement, Verdict};
use crate::model::{Result, TaskId, text};
use crate::ops::config;
use crate::ops::proof::Evidence;
use crate::store::Reader;

#[derive(Debug, Serialize)]
pub struct OpenProof {
    criteria: Option<Count>,
    verify: Option<Verdict>,
    failure: Option<Failure>,
    pub needs_review: bool,
}

#[derive(Debug, Serialize)]
struct Failure {
    exit_code: u8,
    /// Who ran it and where, if that was in another work tree.
    elsewhere: Option<String>,
    /// The end of what it printed, if this machine's trail has that.
    output: Option<String>,
    #[serde(skip)]
    age: String,
}

impl OpenProof {
    pub fn load(reader: &Reader, id: TaskId) -> Result<Self> {
        let Evidence { criteria, last_run, verdict, .. } = Evidence::of(reader, id)?;
        let failure = last_run.filter(|_| verdict == Some(Verdict::Failed)).map(|run| Failure {
            exit_code: run.exit_code,
            elsewhere: (run.by.tree != reader.caller.tree())
                .then(|| format!("{} in {}", text::as_name(&run.by.name), text::as_place(&run.by.tree))),
            output: reader.trail().verify_output(id, run.by.at, reader.now),
            age: reader.now.since(run.by.at).roughly(),
        });
        let needs_review = config::done_needs(reader)?.contains(&Requirement::Review);
        Ok(Self { criteria: Count::of(&criteria), verify: verdict, failure, needs_review })
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// What is left to show, once the work itself is finished.
    pub fn last_steps(&self, id: TaskId) -> String {
        let has_unticked = self.criteria.is_some_and(|count| count.ticked < count.total);
        let tick = has_unticked.then(|| "meet and tick its remaining criteria, ".to_owned());
        let verify = match self.verify {
            None | Some(Verdict::Removed) => None,
            Some(Verdict::Passed) => {
                Some(format!("run `crumbfs verify {id}` if any file has changed since it passed, "))
            }
            Some(_) => Some(format!("run `crumbfs verify {id}`, ")),
        };
        tick.into_iter().chain(verify).collect()
    }

    pub fn text(&self, id: TaskId, size: usize) -> String {
        let mut page = self.criteria.map_or(String::new(), |count| format!("Criteria: {count}\n"));
        if let Some(Failure { exit_code, elsewhere, output, age }) = &self.failure {
            let who = elsewhere.as_ref().map_or(String::new(), |who| format!(" for {who}"));
            page.push_str(&format!(
                "`crumbfs verify {id}` failed{who} {age} ago, with exit code {exit_code}"
            ));
            page.push_str(&match output.as_deref().filter(|output| !output.is_empty()) {
                // Quoting makes each line longer, and it is the end that must fit.
                Some(output) => format!(
                    ". Its output ended:\n{}",
                    excerpt(text::tail(output, size / 2), size, "`crumbfs resume --json`")
                ),
                None => ".\n".to_owned(),
            });
        }
        page
    }
}
