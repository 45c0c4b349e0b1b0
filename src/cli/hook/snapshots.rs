//! A hook's snapshot. The hook's own process takes it, whether or not the store has answered.

use std::sync::Arc;
use std::time::Duration;

use super::run::HookRun;
use crate::cli::project::Project;
use crate::commands::session::Recorded;
use crate::commands::work::Workspace;
use crate::commands::work::keeping::{TIME_LIMIT, Taker, session_key};
use crate::local::snapshots::Mailbox;
use crate::model::work::SnapshotMoment;
use crate::model::{Kind, Result};
use crate::platform::{self, within};

/// git is stopped at the time limit. This is for a disk that does not answer.
const PATIENCE: Duration = TIME_LIMIT.saturating_add(Duration::from_millis(500));

/// Where a session's news of its snapshots waits for a hook that can tell it.
pub fn mailbox(run: &HookRun, project: &Project) -> Option<Mailbox> {
    Some(project.workspace().ok()?.folder.mailbox(&key_of(run)))
}

pub fn key_of(run: &HookRun) -> String {
    session_key(run.call.host.name(), &run.call.session_id().unwrap_or_default())
}

/// Takes a snapshot if this hook calls for one. Returns any news that the mailbox could not take, as on a full disk.
pub fn take(run: &Arc<HookRun>, project: &Project, recorded: Option<&Recorded>) -> String {
    let (Ok(workspace), Some(moment)) = (project.workspace(), run.call.snapshot_moment()) else {
        return String::new();
    };
    let key = key_of(run);
    let taker = taker(run, project, recorded, moment, &key);
    let at = taker.at;
    let news =
        take_in_time(run, &workspace, taker).unwrap_or_else(|error| workspace.news_of_failure(&key, &error));
    if workspace.folder.is_on() && workspace.is_trim_due(at) {
        project.background().start(&["trim-snapshots", &key], Duration::ZERO);
    }
    let mailbox = workspace.folder.mailbox(&key);
    if news.is_empty() || mailbox.post(&news).is_ok() {
        return String::new();
    }
    if run.call.can_tell() {
        return news;
    }
    // The next hook that can speak will meet the same failure.
    mailbox.forget_subjects();
    String::new()
}

fn taker(
    run: &HookRun,
    project: &Project,
    recorded: Option<&Recorded>,
    moment: SnapshotMoment,
    key: &str,
) -> Taker {
    let may_quote = moment == SnapshotMoment::AfterCall && project.side_files().trail().is_on();
    Taker {
        at: recorded.map_or_else(platform::now, |recorded| recorded.at),
        moment,
        session_key: Some(key.to_owned()),
        session: recorded.and_then(|recorded| recorded.session.as_ref()).map(|session| session.name.clone()),
        tasks: recorded.map(|recorded| recorded.tasks.clone()),
        call: if may_quote { run.witness(project).call_in_words() } else { None },
        call_tasks: recorded.map(Recorded::tasks_of_call).unwrap_or_default(),
    }
}

fn take_in_time(run: &Arc<HookRun>, workspace: &Workspace, taker: Taker) -> Result<String> {
    let run = Arc::clone(run);
    let for_thread = workspace.clone();
    let taken = within(PATIENCE, move || for_thread.take_for_hook(&taker, |name| run.call.mentions(name)));
    taken.unwrap_or_else(|| {
        workspace.note_slowness();
        Err(Kind::Locked.because("it took too long", "run `crumbfs doctor`"))
    })
}
