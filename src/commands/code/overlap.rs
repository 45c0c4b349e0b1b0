//! Telling a session that it has edited a file which another agent has changed for another task.

use crate::commands::Runner;
use crate::commands::work::Workspace;
use crate::local::snapshots::Overlap;
use crate::model::session::Session;
use crate::model::time::Time;
use crate::model::work::OVERLAPS_WITHIN;
use crate::model::{Result, TaskId, text};
use crate::ops::claim;

const MAX_FILES: usize = 5;

impl Workspace {
    /// Those of the call that ended at this time, of which its session has yet to hear.
    pub fn new_overlaps(&self, session_key: &str, session: &str, at: Time) -> Result<Vec<Overlap>> {
        if !self.folder.is_on() {
            return Ok(Vec::new());
        }
        let mailbox = self.folder.mailbox(session_key);
        let mut overlaps = self.folder.read()?.overlaps(session, at, at.minus(OVERLAPS_WITHIN))?;
        overlaps.retain(|overlap| {
            let subject = format!("{} {} {:?}", overlap.by.session, overlap.path, overlap.by.tasks);
            mailbox.is_first_about(&format!("{:x}", text::fingerprint(subject.bytes())))
        });
        Ok(overlaps)
    }
}

/// Only an agent that is alive, and still holds that task, is worth a word.
pub fn news_of(runner: &Runner, overlaps: &[Overlap]) -> Result<String> {
    runner.read(|reader| {
        let mut lines = Vec::new();
        for overlap in overlaps {
            let mut held: Option<TaskId> = None;
            for &id in &overlap.by.tasks {
                let Some(task) = reader.task(id)? else { continue };
                let claim = claim::of(reader, &task)?;
                let worker = claim.as_ref().filter(|claim| !claim.is_gone()).and_then(|claim| claim.session_at_work());
                // A run's worker holds the task for each agent that it starts.
                let has_changed_it = |worker: &Session| worker.name == overlap.by.session || worker.attempt.is_some();
                if held.is_none() && worker.is_some_and(has_changed_it) {
                    held = Some(id);
                }
            }
            let Some(id) = held else { continue };
            lines.push(format!(
                "crumbfs: {} has also changed {}, for task {id} in {}. Nothing is locked; `crumbfs show {id} --diff` shows how.\n",
                text::as_name(&overlap.by.session),
                text::as_place(&overlap.path.to_string()),
                text::as_place(&overlap.tree),
            ));
        }
        if lines.len() > MAX_FILES {
            let more = lines.split_off(MAX_FILES).len();
            lines.push(format!("crumbfs: the same goes for {}.\n", text::count(more, "more file")));
        }
        Ok(lines.concat())
    })
}
