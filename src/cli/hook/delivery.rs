//! Getting a hook's event to the store. The mount has the store open already, so it takes the event if it answers.
//! Otherwise the hook opens the store itself. [`HookRequest::answer`] runs either way.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::cli::mount::relay;
use crate::cli::project::Project;
use crate::commands::session::{AcceptReceipt, NoticeLimits, RecordHook, Recorded};
use crate::commands::views::{ShowResume, ShowResumeToSubagent};
use crate::commands::{Relayed, Runner};
use crate::model::caller::Channel;
use crate::model::session::machine::Process;
use crate::model::{Error, Kind, Result, memory};
use crate::platform::{processes, within};

/// How long a mount may take to open a file, and how much longer than the store it may take to reply.
const MOUNT_TIMEOUT: Duration = Duration::from_millis(300);
const STORE_TIMEOUT: Duration = Duration::from_millis(750);
const RESUME_TIMEOUT: Duration = Duration::from_secs(7);

#[derive(Clone, Serialize, Deserialize)]
pub struct HookRequest {
    pub top: PathBuf,
    pub agent: Option<String>,
    pub errand: Errand,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Errand {
    /// Whoever answers fills in its event's ancestors.
    Record(Box<RecordHook>, Option<WantedResume>),
    Accept(AcceptReceipt),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct WantedResume {
    pub bytes: usize,
    /// Claude Code loads the start of the list of memories by itself.
    pub skips_loaded_memories: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct HookAnswer {
    pub recorded: Recorded,
    pub resume: Option<String>,
}

/// Who took an event, with the outcome.
pub enum Delivery {
    ByMount(Result<HookAnswer>),
    ByHook(Result<HookAnswer>),
    NoStore(Error),
}

#[derive(Serialize, Deserialize)]
pub enum MountReply {
    /// The hook must open the store itself.
    Declined,
    Answered(Box<Result<HookAnswer>>),
}

pub fn no_answer() -> Error {
    Kind::Locked.because("the store does not answer", "run `crumbfs doctor`")
}

impl HookRequest {
    pub fn deliver(self, project: &Project) -> Delivery {
        if let MountReply::Answered(answer) = self.offer_to_mount(project) {
            return Delivery::ByMount(*answer);
        }
        let project = project.clone();
        match within(self.patience(), move || project.open_quietly()) {
            Some(Ok(runner)) => Delivery::ByHook(self.answer_in_time(runner, processes::above_this_one())),
            Some(Err(error)) => Delivery::NoStore(error),
            None => Delivery::NoStore(no_answer()),
        }
    }

    fn offer_to_mount(&self, project: &Project) -> MountReply {
        let project = project.clone();
        let Some(Some(Ok(file))) = within(MOUNT_TIMEOUT, move || relay::open_command_file(&project)) else {
            return MountReply::Declined;
        };
        let request = self.clone();
        match within(self.patience() + MOUNT_TIMEOUT, move || relay::exchange(file, &request, &[])) {
            Some(Ok(reply)) => reply,
            Some(Err(_)) => MountReply::Declined,
            None => MountReply::Answered(Box::new(Err(no_answer()))),
        }
    }

    fn patience(&self) -> Duration {
        if matches!(self.errand, Errand::Record(_, Some(_))) { RESUME_TIMEOUT } else { STORE_TIMEOUT }
    }

    /// The mount needs this limit too, because a process cannot end while it waits for the mount's reply.
    fn answer_in_time(mut self, runner: Runner, ancestors: Vec<Process>) -> Result<HookAnswer> {
        let patience = self.patience();
        let mut name = "receipt".to_owned();
        if let Errand::Record(record, _) = &mut self.errand {
            record.event.ancestors = ancestors;
            record.deadline = Some(Instant::now() + patience);
            name.clone_from(&record.event.name);
        }
        let span = tracing::debug_span!("hook", event = name);
        within(patience, move || span.in_scope(|| self.answer(&runner))).unwrap_or_else(|| Err(no_answer()))
    }

    fn answer(self, runner: &Runner) -> Result<HookAnswer> {
        let (record, wanted) = match self.errand {
            Errand::Record(record, wanted) => (record, wanted),
            Errand::Accept(receipt) => return runner.run(receipt).map(|()| HookAnswer::default()),
        };
        let is_start = record.event.is_start();
        let recorded = runner.run(*record);
        let Some(wanted) = wanted else {
            return Ok(HookAnswer { recorded: recorded?, resume: None });
        };
        // A store that cannot be written can still give its resume.
        let recorded = recorded.unwrap_or_default();
        if recorded.is_repeat || recorded.has_resume {
            return Ok(HookAnswer { recorded, resume: None });
        }
        let _ = runner.run(NoticeLimits);
        let runner = runner.in_session(recorded.session.clone());
        let mut resume = if is_start { runner.run(ShowResume {}) } else { runner.run(ShowResumeToSubagent) }?;
        if wanted.skips_loaded_memories {
            resume.memory = memory::beyond_claudes_limit(&resume.memory).to_owned();
        }
        Ok(HookAnswer { recorded, resume: Some(resume.text(wanted.bytes)) })
    }
}

/// The mount's side. It declines a sender in another namespace: that is a sandbox, which must not speak for a host, or
/// a container, whose processes have other ids here.
pub fn answer_in_mount(request: HookRequest, relayed: &Relayed) -> MountReply {
    let Some(ancestors) = relayed.sender.and_then(processes::above_neighbour) else {
        return MountReply::Declined;
    };
    let Ok(runner) = relayed.runner.acting_as(request.agent.as_deref()) else {
        return MountReply::Declined;
    };
    if request.top != runner.caller().top || runner.store().check_present().is_err() {
        return MountReply::Declined;
    }
    match request.answer_in_time(runner.through(Channel::Direct), ancestors) {
        // The hook's own release may be newer than the mount's, or have a server that the mount has lost.
        Err(error) if error.kind != Kind::Locked => MountReply::Declined,
        answer => MountReply::Answered(Box::new(answer)),
    }
}
