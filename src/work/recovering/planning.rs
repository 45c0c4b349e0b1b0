//! Deciding what to do with each file. It writes nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use walkdir::WalkDir;

use super::ancestors::Ancestors;
use super::{RecoveredFile, RecoveryOutcome, RecoveryRequest};
use crate::git::{RECOVERED_MARKER, merge_files, unless_failed};
use crate::model::work::survival::{FileChange, is_same, is_text};
use crate::model::work::{GitFile, WholeFile, WorkPath, hash_of};
use crate::model::{Error, Result};
use crate::platform::files;
use crate::work::difference::{Differing, WorkDifference, WorkFile, WorkOrigin};
use crate::work::disk::{Disk, OnDisk};

const SUFFIX: &str = ".recovered";

pub struct FileStep {
    pub result: RecoveredFile,
    /// What to write.
    pub content: Option<WholeFile>,
    /// What must still be there then.
    pub replaces: Option<WholeFile>,
}

impl FileStep {
    fn new(path: &WorkPath, outcome: RecoveryOutcome) -> Self {
        Self {
            result: RecoveredFile { path: path.clone(), outcome, written_to: None },
            content: None,
            replaces: None,
        }
    }

    fn replacing(self, here: Option<WholeFile>, content: Option<WholeFile>) -> Self {
        Self { content, replaces: here, ..self }
    }
}

/// What is in a file's place.
enum Occupant {
    Nothing,
    File(WholeFile),
    /// Something that cannot be merged with, at the file's own path or at one of its folders.
    Obstacle(WorkPath),
}

pub struct Planner<'p> {
    difference: &'p WorkDifference<'p>,
    request: &'p RecoveryRequest,
    ancestors: Ancestors<'p>,
    disk: Disk<'p>,
    /// The files that the steps so far delete.
    deleted: BTreeSet<WorkPath>,
}

impl<'p> Planner<'p> {
    pub fn new(difference: &'p WorkDifference<'p>, request: &'p RecoveryRequest) -> Result<Self> {
        let disk = Disk(&difference.site.repository.top);
        Ok(Self {
            difference,
            request,
            ancestors: Ancestors::new(difference)?,
            disk,
            deleted: BTreeSet::new(),
        })
    }

    pub fn plan(mut self) -> Result<Vec<FileStep>> {
        let undone = self.undone_since_last_handoff()?;
        let mut files = Vec::from_iter(self.difference.files.iter().chain(&undone));
        files.sort_by_key(|(_, differing)| differing.work.is_some());
        let renames = match &self.difference.base {
            Some(base) if !self.request.overwrite => self.difference.objects.renames(base, "HEAD")?,
            _ => HashMap::new(),
        };
        let mut steps = Vec::new();
        for (path, differing) in files {
            let is_edit_of_absent =
                differing.work.is_some() && matches!(self.disk.look(path), Ok(OnDisk::Nothing));
            let new_name = renames
                .get(path)
                .filter(|name| is_edit_of_absent && !self.difference.files.contains_key(*name));
            let Some(mut step) = self.step(new_name.unwrap_or(path), differing)? else { continue };
            if new_name.is_some() {
                step.result.written_to = step.result.written_to.or(new_name.cloned());
                step.result.path = path.clone();
            }
            if step.result.outcome == RecoveryOutcome::Deleted {
                self.deleted.insert(path.clone());
            }
            steps.push(step);
        }
        Ok(steps)
    }

    /// The files that an earlier hand-off brought or took from here, and whose changes the other machine took back.
    fn undone_since_last_handoff(&self) -> Result<BTreeMap<WorkPath, Differing>> {
        let mut undone = BTreeMap::new();
        let WorkOrigin::Handoff(handoff) = &self.difference.saved.origin else { return Ok(undone) };
        for earlier in self.ancestors.earlier_handoffs.iter().filter(|_| self.request.paths.is_empty()) {
            for change in self.difference.objects.diff(Some(&earlier.commit), &handoff.commit)? {
                let Some(before) =
                    change.before.filter(|_| !self.difference.files.contains_key(&change.path))
                else {
                    continue;
                };
                let here =
                    if change.path.is_safe() { self.disk.read(&change.path).ok().flatten() } else { None };
                if here.is_some()
                    && is_same(self.read_from_git(&change.path, &before)?.as_ref(), here.as_ref())
                {
                    undone.insert(
                        change.path,
                        Differing { base: Some(before), work: change.after.map(WorkFile::InGit) },
                    );
                }
            }
        }
        Ok(undone)
    }

    /// `None` if there is nothing to do or to say.
    fn step(&self, path: &WorkPath, differing: &Differing) -> Result<Option<FileStep>> {
        let only_say = |outcome| Ok(Some(FileStep::new(path, outcome)));
        if !path.is_safe() || !files::is_valid_path(&path.0) {
            return only_say(RecoveryOutcome::Unsafe);
        }
        // A file in an empty submodule would keep git from checking it out.
        if self
            .difference
            .submodule_of(path)
            .is_some_and(|inner| self.difference.objects_of_submodule(inner).is_none())
        {
            return only_say(RecoveryOutcome::NoSubmodule);
        }
        let work = match &differing.work {
            None => return self.deletion(path, differing),
            Some(WorkFile::Hashed(file)) => self.difference.read_hashed(*file)?,
            Some(WorkFile::InGit(file)) => self.read_from_git(path, file)?,
        };
        let Some(work) = work else { return only_say(RecoveryOutcome::NotKept) };
        match self.occupant(path)? {
            Occupant::Nothing => {
                Ok(Some(FileStep::new(path, RecoveryOutcome::Restored).replacing(None, Some(work))))
            }
            Occupant::File(here) => self.over(path, differing, work, here),
            Occupant::Obstacle(obstacle) => self.beside(path, &obstacle, work),
        }
    }

    fn deletion(&self, path: &WorkPath, differing: &Differing) -> Result<Option<FileStep>> {
        let Occupant::File(here) = self.occupant(path)? else { return Ok(None) };
        let is_unchanged = is_same(self.base_of(path, differing)?.as_ref(), Some(&here));
        if is_unchanged || self.request.overwrite && self.is_kept(path, &here)? {
            return Ok(Some(FileStep::new(path, RecoveryOutcome::Deleted).replacing(Some(here), None)));
        }
        Ok(Some(FileStep::new(path, RecoveryOutcome::NotDeleted)))
    }

    /// For a file that both have.
    fn over(
        &self,
        path: &WorkPath,
        differing: &Differing,
        work: WholeFile,
        here: WholeFile,
    ) -> Result<Option<FileStep>> {
        if here.bytes == work.bytes
            && (here.mode == work.mode || here.mode.is_like(work.mode) && !self.request.overwrite)
        {
            return Ok(None);
        }
        let restore = |work, here| {
            Ok(Some(FileStep::new(path, RecoveryOutcome::Restored).replacing(Some(here), Some(work))))
        };
        let base = self.base_of(path, differing)?;
        if is_same(base.as_ref(), Some(&here)) || self.request.overwrite && self.is_kept(path, &here)? {
            return restore(work, here);
        }
        if self.request.overwrite {
            return self.beside(path, path, work);
        }
        if is_same(base.as_ref(), Some(&work)) {
            return Ok(None);
        }
        let is_named = self.request.paths.contains(path);
        if !is_named && self.ancestors.has_gone_on_from(path, &work)? {
            return Ok(Some(FileStep::new(path, RecoveryOutcome::CarriedOn)));
        }
        let common = self.ancestors.common(path, base.as_ref(), &here)?;
        if is_same(common.as_ref(), Some(&here)) || self.has_its_commits(path, &here)? {
            return restore(work, here);
        }
        self.merge(path, common.or(base), work, here)
    }

    /// Whether the file is as the work's own commit had it, as after a squash or a cherry-pick.
    fn has_its_commits(&self, path: &WorkPath, here: &WholeFile) -> Result<bool> {
        self.difference.commits.first().map_or(Ok(false), |tip| self.is_as_in(&tip.id, path, here))
    }

    fn is_as_in(&self, commit: &str, path: &WorkPath, here: &WholeFile) -> Result<bool> {
        let Some(committed) = self.difference.objects.file_at(commit, path)? else { return Ok(false) };
        Ok(is_same(self.read_from_git(path, &committed)?.as_ref(), Some(here)))
    }

    fn merge(
        &self,
        path: &WorkPath,
        base: Option<WholeFile>,
        work: WholeFile,
        here: WholeFile,
    ) -> Result<Option<FileStep>> {
        if ![&work, &here].into_iter().chain(&base).all(is_text) {
            return self.beside(path, path, work);
        }
        // Merging again would put markers inside markers.
        let has_markers =
            here.bytes.split(|byte| *byte == b'\n').any(|line| line.starts_with(RECOVERED_MARKER));
        if has_markers && (FileChange { base: base.as_ref(), work: Some(&work) }).is_wholly_in(Some(&here)) {
            return Ok(Some(FileStep::new(path, RecoveryOutcome::Conflict)));
        }
        let base_bytes = base.as_ref().map_or(&[][..], |base| &base.bytes);
        let merged = match merge_files(base_bytes, &here.bytes, &work.bytes)? {
            // With snapshots off nothing uncommitted is kept, and a clean merge loses no line.
            Some(merged) if !merged.has_conflicts && !self.difference.site.folder.is_on() => merged,
            Some(merged) if self.is_kept(path, &here)? => merged,
            _ => return self.beside(path, path, work),
        };
        let changes_mode =
            base.is_none_or(|base| !base.mode.is_like(work.mode)) && !here.mode.is_like(work.mode);
        let content =
            WholeFile { mode: if changes_mode { work.mode } else { here.mode }, bytes: merged.bytes };
        if content == here {
            return Ok(None);
        }
        let outcome = if merged.has_conflicts { RecoveryOutcome::Conflict } else { RecoveryOutcome::Merged };
        Ok(Some(FileStep::new(path, outcome).replacing(Some(here), Some(content))))
    }

    /// Gives the file, or its folder that is obstructed, the first free name that ends in `.recovered`.
    fn beside(&self, path: &WorkPath, obstacle: &WorkPath, work: WholeFile) -> Result<Option<FileStep>> {
        const MAX_NAMES: usize = 1000;
        let mut step = FileStep::new(path, RecoveryOutcome::Beside);
        for number in 1..=MAX_NAMES {
            let suffix = if number == 1 { SUFFIX.to_owned() } else { format!(".{number}{SUFFIX}") };
            let other = WorkPath([&obstacle.0, suffix.as_bytes(), &path.0[obstacle.0.len()..]].concat());
            let occupant = self.occupant(&other)?;
            step.result.written_to = Some(other);
            match occupant {
                Occupant::Nothing => return Ok(Some(step.replacing(None, Some(work)))),
                Occupant::File(there) if there.bytes == work.bytes => return Ok(Some(step)),
                Occupant::File(_) | Occupant::Obstacle(_) => {}
            }
        }
        Err(Error::io(
            format_args!("name a copy of {}", WorkPath::list([path])),
            &std::io::ErrorKind::AlreadyExists.into(),
        ))
    }

    fn occupant(&self, path: &WorkPath) -> Result<Occupant> {
        let found = self.disk.look(path);
        Ok(
            match found.map_err(|error| Error::io(format_args!("read {}", WorkPath::list([path])), &error))? {
                OnDisk::Nothing => Occupant::Nothing,
                OnDisk::File(found) => match self.disk.read_found(path, &found) {
                    Ok(file) => Occupant::File(file),
                    Err(_) => Occupant::Obstacle(path.clone()),
                },
                OnDisk::Behind(file) if self.deleted.contains(&file) => Occupant::Nothing,
                OnDisk::Behind(file) => Occupant::Obstacle(file),
                OnDisk::Folder if self.will_be_empty(path) => Occupant::Nothing,
                OnDisk::Folder | OnDisk::Special => Occupant::Obstacle(path.clone()),
            },
        )
    }

    fn will_be_empty(&self, folder: &WorkPath) -> bool {
        let inside = self.deleted.iter().filter(|path| path.is_within(folder));
        let deleted = BTreeSet::from_iter(inside.map(|path| self.disk.path(path)));
        let mut entries = WalkDir::new(self.disk.path(folder)).into_iter();
        entries.all(|entry| {
            entry.is_ok_and(|entry| entry.file_type().is_dir() || deleted.contains(entry.path()))
        })
    }

    /// Whether a snapshot or the work tree's commit has these bytes.
    fn is_kept(&self, path: &WorkPath, here: &WholeFile) -> Result<bool> {
        Ok(self.difference.site.snapshots.has_content(&hash_of(&here.bytes))?
            || self.is_as_in("HEAD", path, here)?)
    }

    fn base_of(&self, path: &WorkPath, differing: &Differing) -> Result<Option<WholeFile>> {
        differing.base.as_ref().map_or(Ok(None), |base| self.read_from_git(path, base))
    }

    /// `None` if git does not have it.
    fn read_from_git(&self, path: &WorkPath, file: &GitFile) -> Result<Option<WholeFile>> {
        let bytes = match self.difference.submodule_of(path) {
            None => self.difference.objects.checked_out(path, file),
            Some(submodule) => {
                let Some(objects) = self.difference.objects_of_submodule(submodule) else { return Ok(None) };
                objects.checked_out(
                    &WorkPath(path.0.get(submodule.0.len() + 1..).unwrap_or_default().to_vec()),
                    file,
                )
            }
        };
        Ok(unless_failed(bytes)?.map(|bytes| WholeFile { mode: file.mode, bytes }))
    }
}
