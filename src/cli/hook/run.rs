//! One run of a hook: what it adds to the trail, and what it asks of the store.

use std::sync::Arc;
use std::time::Duration;

use super::delivery::{Delivery, Errand, HookRequest, WantedResume};
use super::finding;
use crate::cli::globals::Globals;
use crate::cli::project::Project;
use crate::commands::session::{AcceptReceipt, RecordHook, Recorded};
use crate::hosts::hook::HookCall;
use crate::hosts::recording::{FirstStep, Recording, Witness};
use crate::model::Result;
use crate::model::secrets::KnownValues;
use crate::model::session::event::HookSource;
use crate::model::time::Time;
use crate::platform::{processes, within};

/// For a disk that does not answer.
const TRAIL_TIMEOUT: Duration = Duration::from_secs(3);

pub struct HookRun {
    pub call: HookCall,
    pub globals: Globals,
    pub source: HookSource,
    /// The secrets in its environment.
    pub known: KnownValues,
    pub began: Time,
}

impl HookRun {
    pub fn project(&self) -> Result<Option<Project>> {
        finding::project(&self.globals, &self.call, self.source)
    }

    pub fn witness<'w>(&'w self, project: &'w Project) -> Witness<'w> {
        Witness {
            call: &self.call,
            top: &project.top,
            repository: project.repository.as_ref(),
            known: &self.known,
        }
    }

    /// Records the hook in this project's trail, and then in its store.
    pub fn record(
        self: &Arc<Self>,
        project: &Project,
        can_tell: bool,
        resume: Option<WantedResume>,
    ) -> Delivery {
        let first_step = self.in_trail(project, |recording| recording.before_store()).unwrap_or_default();
        let mut event = self.call.event(self.source);
        event.limit = event.limit.or(first_step.limit);
        let process = if can_tell { processes::this_one() } else { None };
        let errand =
            Errand::Record(Box::new(RecordHook { event, can_tell, process, deadline: None }), resume);
        let delivery = request(project, errand).deliver(project);
        if let Delivery::ByMount(Ok(answer)) | Delivery::ByHook(Ok(answer)) = &delivery {
            self.confirm(project, first_step, answer.recorded.clone());
        }
        delivery
    }

    fn confirm(self: &Arc<Self>, project: &Project, first_step: FirstStep, recorded: Recorded) {
        self.in_trail(project, move |recording| recording.after_store(&first_step, &recorded));
    }

    /// A project that has no store gets no trail.
    fn in_trail<T: Send + 'static>(
        self: &Arc<Self>,
        project: &Project,
        write: impl FnOnce(&Recording) -> T + Send + 'static,
    ) -> Option<T> {
        let run = Arc::clone(self);
        let project = project.clone();
        within(TRAIL_TIMEOUT, move || {
            if project.location.file().is_some_and(|store| !store.exists()) {
                return None;
            }
            let folder = project.side_files().trail();
            Some(write(&Recording {
                witness: run.witness(&project),
                folder,
                source: run.source,
                at: run.began,
            }))
        })?
    }
}

/// Tells the store that the news has been printed. If that fails, the next hook repeats it.
pub fn hand_in_receipt(project: &Project, recorded: Recorded) {
    let Some(receipt) = recorded.receipt else { return };
    let session = recorded.session.map(|session| session.name);
    request(project, Errand::Accept(AcceptReceipt { session, receipt })).deliver(project);
}

fn request(project: &Project, errand: Errand) -> HookRequest {
    HookRequest { top: project.top.clone(), agent: project.agent.clone(), errand }
}
