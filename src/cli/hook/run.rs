//! One run of a hook: what it asks of the store, and what it adds to the trail.

use super::delivery::{Delivery, HookRequest, WantedResume};
use super::finding;
use crate::cli::globals::Globals;
use crate::cli::input::secrets_in_environment;
use crate::cli::project::Project;
use crate::commands::session::{RecordHook, Recorded};
use crate::git::Repository;
use crate::hosts::hook::HookCall;
use crate::hosts::trail;
use crate::model::Result;
use crate::model::session::event::HookSource;

pub struct HookRun {
    pub call: HookCall,
    pub globals: Globals,
    pub source: HookSource,
}

impl HookRun {
    pub fn project(&self) -> Result<Option<Project>> {
        finding::project(&self.globals, &self.call, self.source)
    }

    /// Records the hook in this project's store and trail.
    pub fn record(&self, project: &Project, can_tell: bool, resume: Option<WantedResume>) -> Delivery {
        let event = self.call.event(self.source);
        let is_start = event.is_start();
        let record = RecordHook { event, can_tell, deadline: None };
        let request = HookRequest { top: project.top.clone(), agent: project.agent.clone(), record, resume };
        let delivery = request.deliver(project);
        if let Delivery::ByMount(Ok(answer)) | Delivery::ByHook(Ok(answer)) = &delivery {
            self.add_to_trail(project, &answer.recorded, is_start);
        }
        delivery
    }

    fn add_to_trail(&self, project: &Project, recorded: &Recorded, is_start: bool) {
        let folder = project.side_files().trail();
        if recorded.session.is_none() || !folder.is_on() {
            return;
        }
        if is_start {
            folder.expire(recorded.at());
        }
        let checkout = || project.repository.as_ref().map(Repository::checkout).unwrap_or_default();
        if let Some(seen) = trail::seen_in(&self.call, &project.top, &secrets_in_environment(), checkout) {
            recorded.add_to_trail(&folder, project.top.to_string_lossy().into_owned(), seen);
        }
    }
}
