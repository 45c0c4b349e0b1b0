//! A hook's snapshot. The hook's own process takes it, whether or not the store has answered.

use std::sync::Arc;
use std::time::Duration;

use super::run::HookRun;
use crate::cli::input::secrets_in_environment;
use crate::cli::project::Project;
use crate::commands::session::Recorded;
use crate::commands::work::Workspace;
use crate::commands::work::keeping::{TIME_LIMIT, Taker, session_key};
use crate::hosts::trail;
use crate::model::work::SnapshotMoment;
use crate::model::{Kind, Result};
use crate::platform::{self, within};

/// git is stopped at the time limit. This is for a disk that does not answer.
const PATIENCE: Duration = TIME_LIMIT.saturating_add(Duration::from_millis(500));

/// Takes a snapshot if this hook calls for one, and returns what to tell the session now.
pub fn take(run: &Arc<HookRun>, project: &Project, recorded: Option<&Recorded>) -> String {
    let Ok(workspace) = project.workspace() else { return String::new() };
    let key = session_key(run.call.host.name(), &run.call.session_id().unwrap_or_default());
    let mut news = String::new();
    if let Some(moment) = run.call.snapshot_moment() {
        let taker = taker(run, project, recorded, moment, &key);
        let at = taker.at;
        news = take_in_time(run, &workspace, taker)
            .unwrap_or_else(|error| workspace.news_of_failure(&key, &error));
        if workspace.folder.is_on() && workspace.is_trim_due(at) {
            project.background().start(&["trim-snapshots", &key], Duration::ZERO);
        }
    }
    let mailbox = workspace.folder.mailbox(&key);
    if run.call.can_tell() {
        return mailbox.take() + &news;
    }
    if !news.is_empty() && mailbox.post(&news).is_err() {
        // As on a full disk. The next hook that can speak will meet the same failure.
        mailbox.forget_subjects();
    }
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
        at: recorded.map_or_else(platform::now, Recorded::at),
        moment,
        session_key: Some(key.to_owned()),
        session: recorded.and_then(|recorded| recorded.session.as_ref()).map(|session| session.name.clone()),
        tasks: recorded.map(|recorded| recorded.tasks.clone()),
        call: if may_quote {
            trail::call_in_words(&run.call, &project.top, &secrets_in_environment())
        } else {
            None
        },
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
