//! Taking snapshots and telling sessions what they show, and erasing them.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Workspace;
use crate::commands::{Command, Runner, WriteKind};
use crate::git::{Inspection, Unanswered};
use crate::model::session::Session;
use crate::model::task::name::SNAPSHOTS;
use crate::model::time::Time;
use crate::model::work::limits::{CROWDED_BYTES, SNAPSHOT_BYTES};
use crate::model::work::{SnapshotMoment, WorkPath};
use crate::model::{Error, Kind, Result, TaskId};
use crate::store::Stage;
use crate::view::work::news;
use crate::work::survey::Survey;
pub use crate::work::taking::Taker;
use crate::work::taking::{self, Taken};
use crate::work::{WorkSite, trimming};

/// For all the snapshots of one hook.
pub const TIME_LIMIT: Duration = Duration::from_millis(3500);

/// It stands for a session in its snapshots and its mailbox.
pub fn session_key(host: &str, id: &str) -> String {
    format!("{host} {id}")
}

impl Workspace {
    /// Takes a snapshot here, and in each other work tree whose folder's name `is_mentioned`. Returns what the taker
    /// should hear. Other sessions whose work was lost get that in their mailboxes.
    pub fn take_for_hook(&self, taker: &Taker, is_mentioned: impl Fn(&str) -> bool) -> Result<String> {
        if !self.folder.is_on() {
            return Ok(String::new());
        }
        self.write(Inspection::lasting(TIME_LIMIT), |site| {
            let mut told = take(site, taker)?;
            for top in self.repository.work_trees().iter().filter(|top| **top != self.repository.top) {
                let name = top.file_name().unwrap_or_default().to_string_lossy();
                if let Some(other) = site.at(&top.to_string_lossy()).filter(|_| is_mentioned(&name)) {
                    told += &take_elsewhere(&other, taker, &site.tree())?;
                }
            }
            Ok(told)
        })
    }

    /// For a snapshot that was given up before it had ended.
    pub fn note_slowness(&self) {
        self.folder.note_slowness(&self.repository.top.to_string_lossy());
    }

    /// The same failure is told once to each session.
    pub fn news_of_failure(&self, session_key: &str, error: &Error) -> String {
        let subject = format!("{:?}", error.kind);
        if self.folder.mailbox(session_key).is_first_about(&subject) {
            news::of_failure(error)
        } else {
            String::new()
        }
    }

    pub fn is_trim_due(&self, now: Time) -> bool {
        trimming::is_due(&self.folder, now)
    }
}

fn take(site: &WorkSite, taker: &Taker) -> Result<String> {
    take_for(site, taker, &site.tree())
}

/// That work tree stays with its own tasks. If it has none, a call that changes it works on the taker's.
fn take_elsewhere(site: &WorkSite, taker: &Taker, takers_tree: &str) -> Result<String> {
    let last = site.snapshots.last_of(&site.tree())?;
    let is_unowned = last.as_ref().is_some_and(|last| last.tasks.is_empty());
    let told = take_for(site, &Taker { tasks: None, ..taker.clone() }, takers_tree)?;
    if let Some(new) = site.snapshots.last_of(&site.tree())?
        && is_unowned
        && taker.moment == SnapshotMoment::AfterCall
        && Some(new.id) != last.map(|last| last.id)
    {
        site.snapshots.set_tasks(new.id, taker.tasks.as_deref().unwrap_or_default())?;
    }
    Ok(told)
}

pub(super) fn take_for(site: &WorkSite, taker: &Taker, takers_tree: &str) -> Result<String> {
    let tree = site.tree();
    if site.folder.is_resting(&tree, taker.at) {
        return Err(Unanswered::TooSlow.into());
    }
    let taken = taking::take(site, taker);
    if taken.is_err() && site.git.check_time().is_err() {
        site.folder.note_slowness(&tree);
    }
    Ok(tell(site, taker, takers_tree, &taken?))
}

fn tell(site: &WorkSite, taker: &Taker, takers_tree: &str, taken: &Taken) -> String {
    let cause =
        if taker.moment == SnapshotMoment::AfterCall { news::AFTER_THIS_CALL } else { news::BETWEEN_CALLS };
    let mut told = String::new();
    for noticed in &taken.losses {
        told += &news::of_loss(noticed, Some(takers_tree), cause);
        let by_another = news::by_another(taker.session.as_deref(), noticed.loss.call.as_deref());
        for author in noticed.authors.iter().filter(|author| Some(*author) != taker.session_key.as_ref()) {
            let _ = site.folder.mailbox(author).post(&news::of_loss(noticed, None, &by_another));
        }
    }
    told + &news::of_left_out(&taken.left_out)
}

/// No hook follows the call in which a session died. This takes the snapshot that would have ended it.
pub fn take_after_death(runner: &Runner, session: &Session, tasks: Vec<TaskId>) -> Result<()> {
    let workspace = Workspace::of(runner)?;
    if !workspace.folder.is_on() {
        return Ok(());
    }
    let taker = Taker {
        at: runner.now(),
        moment: SnapshotMoment::AfterCall,
        session_key: Some(session_key(&session.host, &session.id)),
        session: Some(session.name.clone()),
        call_tasks: tasks.clone(),
        tasks: Some(tasks),
        call: None,
    };
    workspace.write(Inspection::lasting(TIME_LIMIT), |site| match site.at(&session.tree) {
        Some(there) => take(&there, &taker).map(drop),
        None => Ok(()),
    })
}

/// Deletes the snapshots that are too old, or that take too much room.
pub struct TrimSnapshots {
    /// The session to tell if lost work goes with them.
    pub session_key: Option<String>,
}

impl Command for TrimSnapshots {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        let workspace = Workspace::of(runner)?;
        let outstanding = BTreeSet::from_iter(runner.read(|reader| reader.ids(&[Stage::Outstanding]))?);
        let erased = workspace
            .read(Inspection::unhurried(), |site| trimming::trim(site, &outstanding, runner.now()))?;
        if erased.is_empty() {
            return Ok(());
        }
        let warning = Kind::NotFound.because(
            format!("old snapshots were deleted, and with them {}", news::of_erased(&erased)),
            "there is nothing to do. Only an outstanding task's lost work is kept for longer",
        );
        if let Some(key) = &self.session_key {
            let _ = workspace.folder.mailbox(key).post(&format!("crumbfs: {}.\n", warning.cause));
        }
        runner.transact(WriteKind::Durable, |tx| tx.warn(SNAPSHOTS.to_owned(), None, warning.clone()))
    }
}

impl Workspace {
    /// Turning snapshots off erases them. Returns a warning if lost work went with them.
    pub fn turn(&self, is_on: bool) -> Result<Option<Error>> {
        const MAX_LOSSES: usize = 50;
        let open_losses = |site: &WorkSite| Survey::new(site).open_losses(MAX_LOSSES, |_| true);
        // Damaged snapshots must be erasable too.
        let lost = if is_on {
            Vec::new()
        } else {
            self.read(Inspection::unhurried(), open_losses).unwrap_or_default()
        };
        self.folder.turn(is_on)?;
        let cause = format!("the snapshots are erased, and with them {}", news::of_erased(&lost));
        Ok((!lost.is_empty()).then(|| Kind::NotFound.because(cause, "there is nothing to do")))
    }

    /// Erases a file or a folder from every snapshot. Returns the path of each version.
    pub fn purge(&self, path: &str) -> Result<Vec<WorkPath>> {
        let chosen = WorkPath::from(path);
        // A path that is not UTF-8 can only be named as the tree shows it.
        let is_chosen = |other: &WorkPath| WorkPath::from(other.to_string().as_str()).is_within(&chosen);
        self.folder.read()?.purge(is_chosen)
    }

    /// Takes out all that quotes a command.
    pub fn forget_calls(&self) -> Result<()> {
        self.folder.erase_news_before(Time::NEVER);
        self.folder.read()?.forget_calls()
    }

    /// The files under `.snapshots` that have such bytes, each in its latest snapshot.
    pub fn paths_with(&self, is_wanted: impl Fn(&[u8]) -> bool) -> Result<Vec<String>> {
        let found = self.folder.read()?.paths_with(is_wanted)?;
        Ok(found.into_iter().map(|(id, path)| format!("{SNAPSHOTS}/{id}/{path}")).collect())
    }

    /// What `doctor` says.
    pub fn check(&self) -> Result<String> {
        if !self.folder.is_on() {
            return Ok("they are off".to_owned());
        }
        let count = self.read(Inspection::lasting(TIME_LIMIT), |site| {
            Survey::new(site).state_of(site)?;
            site.snapshots.check()?;
            Ok(site.snapshots.list(None, usize::MAX)?.len())
        })?;
        if self.folder.size() > CROWDED_BYTES - SNAPSHOT_BYTES / 2 {
            return Err(Kind::NoSpace.because(
                "the snapshots that must stay have nearly used up their 500 MB, so large files may be left out",
                "close the tasks that are finished, or erase large files with `crumbfs purge .snapshots/N/PATH`",
            ));
        }
        let megabytes = self.folder.size().div_ceil(1_000_000);
        let keeps_all = self.folder.keeps_new_files_of(&self.repository.top);
        let scope =
            if keeps_all { "" } else { "; in a home folder they have only the files that git tracks" };
        Ok(format!("they are on; there are {count}, in {megabytes} MB{scope}"))
    }
}
