//! From a line or a commit to the task that made it.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use schemars::JsonSchema;
use serde::Deserialize;

use super::unstored_commits;
use crate::commands::{Command, Runner};
use crate::git::{self, Inspection, LineOrigin, Objects, Repository};
use crate::model::code::{TaskCommit, tasks_named_in, without_forge_number};
use crate::model::{Kind, Result, TaskId, text};
use crate::store::Reader;
use crate::view::code::why::{CommitLink, Provenance};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_NAMED: usize = 20;

#[derive(Args, Deserialize, JsonSchema)]
pub struct Why {
    /// FILE:LINE, or a commit
    #[arg(value_name = "FILE:LINE|COMMIT")]
    pub place: String,
    /// Where a relative path begins, if not at the top of the work tree.
    #[arg(skip)]
    #[serde(skip)]
    pub folder: Option<PathBuf>,
}

impl Command for Why {
    type Output = Provenance;

    fn run(self, runner: &Runner) -> Result<Provenance> {
        let no_git = || Kind::Invalid.because("this is not a git work tree", "run this in one");
        let repository = Repository::at(&runner.caller().top).ok_or_else(no_git)?;
        let git = Inspection::lasting(TIME_LIMIT);
        let objects = Objects::of(&repository, git);
        let Some((commit, message)) = objects.commit_named(&self.name_of_commit(&repository, git)?)? else {
            let cause = format!("{} is neither a commit nor FILE:LINE", text::quote(&self.place));
            return Err(Kind::NotFound.because(cause, "give it as in `crumbfs why src/sign.rs:42`"));
        };
        let patch = match objects.resolve(&format!("{}^", commit.id))? {
            Some(parent) => objects.patch_id(&parent, &commit.id)?,
            None => None,
        };
        let mut links = runner.read(|reader| stored_links(reader, &commit, &message, patch.as_deref()))?;
        if links.is_empty() {
            let makers = unstored_commits(runner, commit.authored, git)?
                .into_iter()
                .filter(|(_, made)| made.is_twin_of(&commit));
            links.extend(makers.map(|(id, _)| (id, CommitLink::MadeFor)));
        }
        runner.read(|reader| {
            links.extend(
                named_tasks(reader, &commit, &message)?.into_iter().map(|id| (id, CommitLink::Names)),
            );
            Provenance::load(reader, &commit, &links)
        })
    }
}

impl Why {
    fn name_of_commit(&self, repository: &Repository, git: Inspection) -> Result<String> {
        let place = text::trim(&self.place);
        let Some((file, line)) = file_and_line(place) else { return Ok(place.to_owned()) };
        let folder = self.folder.as_deref().unwrap_or(&repository.top);
        match git::origin_of_line(folder, git, file, line)? {
            LineOrigin::Commit(id) => Ok(id),
            LineOrigin::Uncommitted => Err(Kind::NotFound.because(
                format!("line {line} of {} is not committed yet", text::quote(file)),
                "see with `crumbfs agents` who is at work here",
            )),
            LineOrigin::Unknown => Err(Kind::NotFound.because(
                format!("git has no line {line} of {}", text::quote(file)),
                "give a file that is committed, and count its lines from 1",
            )),
        }
    }
}

/// A compiler's `sign.rs:42:7` has a column too.
fn file_and_line(place: &str) -> Option<(&str, u32)> {
    let (file, last) = place.trim_end_matches(':').rsplit_once(':')?;
    let last = last.parse().ok()?;
    Some(file_and_line(file).unwrap_or((file, last)))
}

/// Only those of the best kind that there is.
fn stored_links(
    reader: &Reader,
    commit: &TaskCommit,
    message: &str,
    patch: Option<&str>,
) -> Result<Vec<(TaskId, CommitLink)>> {
    let mut stored = reader.commits_authored(0, commit.authored)?;
    stored.retain(|(_, old)| !old.is_only_named);
    let subjects = Vec::from_iter(
        text::lines(message).map(|line| without_forge_number(line.trim_start_matches([' ', '*']))),
    );
    let is_squashed =
        subjects.first() != text::lines(message).next().as_ref() || message.starts_with("Squashed commit");
    let tasks_with = |link: CommitLink, matches: &dyn Fn(&TaskCommit) -> bool| {
        Vec::from_iter(stored.iter().rev().filter(|(_, old)| matches(old)).map(|(id, _)| (*id, link)))
    };
    let mut kinds = [
        tasks_with(CommitLink::MadeFor, &|old| old.id == commit.id),
        tasks_with(CommitLink::MadeFor, &|old| old.is_twin_of(commit)),
        tasks_with(CommitLink::Squash, &|old| patch.is_some() && old.patch.as_deref() == patch),
        // A subject such as "Fix the tests" comes again and again, so only the latest counts.
        tasks_with(CommitLink::Quotes, &|old| is_squashed && subjects.contains(&old.subject.as_str()))
            .into_iter()
            .take(1)
            .collect(),
    ]
    .into_iter();
    Ok(kinds.find(|links| !links.is_empty()).unwrap_or_default())
}

/// A task that is younger than the commit is not what it meant.
fn named_tasks(reader: &Reader, commit: &TaskCommit, message: &str) -> Result<Vec<TaskId>> {
    let mut named = tasks_named_in(message);
    named.truncate(MAX_NAMED);
    let timelines = reader.timelines(&named)?;
    let created = |id: &TaskId| timelines.get(id)?.times(Default::default()).created;
    named.retain(|id| created(id).is_some_and(|at| at.0 / 1000 <= commit.authored));
    Ok(named)
}
