//! Bringing saved work into a work tree.
//!
//! Nothing is destroyed. A file is replaced or deleted only if git or a snapshot has its bytes, and a merge keeps
//! both sides. Each file is written whole or not at all, so after a kill the same command finishes the job.

mod ancestors;
mod branch;
mod choosing;
mod planning;
mod report;
mod request;

pub use self::branch::RecoveredCommits;
use self::choosing::{Part, parts_of_snapshot, parts_of_task};
use self::planning::{FileStep, Planner};
pub use self::report::{RecoveredFile, RecoveryOutcome, RecoveryReport, RecoverySource};
pub use self::request::{RecoveryRequest, Wanted};
use super::WorkSite;
use super::difference::{SavedWork, WithCommits, WorkDifference, WorkOrigin};
use super::disk::Disk;
use super::survey::Survey;
use crate::model::work::WorkPath;
use crate::model::{Error, Kind, Result, text};

pub fn recover(site: &WorkSite, request: &RecoveryRequest) -> Result<RecoveryReport> {
    let parts = match &request.wanted {
        Wanted::Task(clues) => parts_of_task(site, clues)?,
        Wanted::Snapshot(id) => parts_of_snapshot(site, *id)?,
        Wanted::Worktree(tree) => {
            let there = site.at(tree).ok_or_else(|| {
                let cause = format!("{} is no work tree of this repository", text::as_place(tree));
                Kind::NotFound.because(cause, "`git worktree list` names them")
            })?;
            vec![Part::whole(SavedWork::of_worktree(&there)?)]
        }
    };
    let mut differences = Vec::new();
    for part in &parts {
        differences.push(chosen_files(site, part, request, &differences)?);
    }
    check_all_found(&request.paths, &differences)?;

    let mut report = RecoveryReport { dry_run: request.dry_run, ..RecoveryReport::default() };
    let mut steps = Vec::new();
    for difference in &differences {
        steps.extend(Planner::new(difference, request)?.plan()?);
        report.add_source(difference, request);
    }
    // A file that goes may be in the way of one that comes.
    steps.sort_by_key(|step| step.result.outcome != RecoveryOutcome::Deleted);
    for step in steps {
        if !request.dry_run {
            carry_out(Disk(&site.repository.top), &step)?;
        }
        report.files.push(step.result);
    }
    report.files.sort_by(|one, other| one.path.cmp(&other.path));
    if request.paths.is_empty() {
        for difference in differences.iter().rev() {
            let tip = difference.commits.first().map(|tip| &tip.id);
            if !report.commits.iter().any(|earlier| Some(&earlier.tip) == tip) {
                report.commits.extend(branch::put_on_branch(difference, request.dry_run)?);
            }
        }
    }
    if let Wanted::Task(clues) = &request.wanted {
        report.set_aside = Survey::new(site).set_aside(clues.task)?;
    }
    Ok(report)
}

/// The part's files that were asked for, and that no `earlier` part has.
fn chosen_files<'d>(
    site: &'d WorkSite,
    part: &'d Part,
    request: &RecoveryRequest,
    earlier: &[WorkDifference],
) -> Result<WorkDifference<'d>> {
    // In its own work tree, commits that a branch still has were left on purpose.
    let is_own = part.saved.tree() == Some(&site.tree());
    let with = if is_own { WithCommits::Dropped } else { WithCommits::NotCheckedOut };
    let mut difference = WorkDifference::new(site, &part.saved, with)?;
    if let Some(only) = &part.only {
        difference.files.retain(|path, _| only.contains(path));
    }
    let is_named = |path: &WorkPath| request.paths.iter().any(|named| path.is_within(named));
    if !request.paths.is_empty() || !part.deleted_too.is_empty() {
        difference
            .add_unchanged(|path| part.deleted_too.contains(path) || part.only.is_none() && is_named(path))?;
    }
    difference.files.retain(|path, _| {
        (request.paths.is_empty() || is_named(path))
            && !earlier.iter().any(|other| other.files.contains_key(path))
    });
    Ok(difference)
}

fn check_all_found(named: &[WorkPath], differences: &[WorkDifference]) -> Result<()> {
    for wanted in named {
        let mut paths = differences.iter().flat_map(|difference| difference.files.keys());
        if paths.any(|path| path.is_within(wanted)) {
            continue;
        }
        let mut left_out = differences.iter().flat_map(|difference| &difference.saved.state().left_out);
        let cause = match left_out.find(|item| wanted.is_within(&item.path.as_str().into())) {
            Some(item) => format!("nothing was recovered, because {item} was left out"),
            None => format!("nothing was recovered, because that work has no {}", WorkPath::list([wanted])),
        };
        return Err(Kind::NotFound.because(cause, "run it with --dry-run and no path to see its files"));
    }
    Ok(())
}

fn carry_out(disk: Disk, step: &FileStep) -> Result<()> {
    let path = step.result.written_to.as_ref().unwrap_or(&step.result.path);
    if step.content.is_none() && step.result.outcome != RecoveryOutcome::Deleted {
        return Ok(());
    }
    let failed = |error| Error::io(format_args!("write {}", WorkPath::list([path])), &error);
    if disk.read(path).map_err(failed)? != step.replaces {
        let cause = format!("{} changed while it was being recovered", WorkPath::list([path]));
        return Err(Kind::Busy.because(cause, "run this again"));
    }
    match &step.content {
        Some(file) => disk.write(path, file).map_err(failed),
        None => disk.delete(path).map_err(failed),
    }
}

impl RecoveryReport {
    fn add_source(&mut self, difference: &WorkDifference, request: &RecoveryRequest) {
        if difference.files.is_empty() && !self.sources.is_empty() {
            return;
        }
        self.sources.push(match difference.saved.origin.clone() {
            WorkOrigin::Snapshot(from) => {
                RecoverySource::Snapshot { snapshot: from.id, tree: from.tree, at: from.at }
            }
            WorkOrigin::Worktree(tree) => RecoverySource::Worktree { tree },
            WorkOrigin::Handoff(from) => RecoverySource::Handoff { host: from.label.host, at: from.at },
        });
        self.lacks_commits |= difference.lacks_commits;
        for item in difference.saved.state().left_out.iter().filter(|_| request.paths.is_empty()) {
            let is_here = Disk(&difference.site.repository.top).path(&item.path.as_str().into()).exists();
            let is_own = difference.saved.tree() == Some(&difference.site.tree());
            if !(is_here && is_own || self.left_out.contains(item)) {
                self.left_out.push(item.clone());
            }
        }
    }
}
