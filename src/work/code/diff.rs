//! What a task's work changes.

use std::path::Path;

use super::place::base_of;
use crate::git::{self, Inspection, Objects, Repository};
use crate::model::code::{Code, CodeClues};
use crate::model::work::WorkPath;
use crate::model::{Result, text};
use crate::work::disk::Disk;

const MAX_COMMITS: usize = 200;
const MAX_UNCOMMITTED: usize = 500;

/// Against the target. Once that has the work, it is the task's own commits, one after another.
fn committed(objects: &Objects, code: &Code, format: &str) -> Result<String> {
    if let (Some(base), Some(tip)) = (base_of(objects, code)?, &code.tip) {
        return Ok(objects.difference(format, &[&base, tip])?);
    }
    let mut all = String::new();
    for commit in code.commits.iter().take(MAX_COMMITS) {
        all += &git::unless_failed(objects.difference(format, &[&commit.id]))?.unwrap_or_default();
    }
    Ok(all)
}

/// Such as `M app.py`.
pub(super) fn changed_files(objects: &Objects, code: &Code) -> Result<Vec<String>> {
    let mut files: Vec<String> = Vec::new();
    for line in committed(objects, code, "--name-status")?.lines() {
        let Some((status, names)) = line.split_once('\t') else { continue };
        let names = names.replace('\t', " → ");
        if !files.iter().any(|known| known.get(2..) == Some(&names)) {
            files.push(format!("{} {names}", status.get(..1).unwrap_or("M")));
        }
    }
    Ok(files)
}

pub struct Patches {
    pub committed: String,
    pub uncommitted: String,
}

pub fn of(clues: &CodeClues, code: &Code, git: Inspection) -> Result<Patches> {
    let mut patches = Patches { committed: String::new(), uncommitted: String::new() };
    let Some(repository) = Repository::at(&clues.top) else { return Ok(patches) };
    patches.committed = committed(&Objects::of(&repository, git), code, "-p")?;
    let Some(top) = clues.tree.as_deref().map(Path::new).filter(|_| !code.uncommitted.is_empty()) else {
        return Ok(patches);
    };
    let (shown, rest) = code.uncommitted.split_at(code.uncommitted.len().min(MAX_UNCOMMITTED));
    let status = git::Uncommitted::of(top, git, git::Untracked::Each)?.files;
    let is_new = |path: &WorkPath| status.get(path).is_some_and(|entry| entry.is_untracked);
    let (new, tracked): (Vec<WorkPath>, Vec<WorkPath>) = shown.iter().cloned().partition(is_new);
    if !tracked.is_empty() {
        patches.uncommitted = git::uncommitted_difference(top, git, &tracked)?;
    }
    patches.uncommitted.extend(new.iter().map(|path| of_new_file(top, path)));
    if !rest.is_empty() {
        let name = format!("({})", text::count(rest.len(), "more file"));
        patches.uncommitted += &format!("diff --git a/{name} b/{name}\n(they are left out)\n");
    }
    Ok(patches)
}

fn of_new_file(top: &Path, path: &WorkPath) -> String {
    let name = text::one_line(&path.to_string()).into_owned();
    let heading = format!("diff --git a/{name} b/{name}\nnew file");
    let Ok(Some(file)) = Disk(top).read(path) else { return heading + "\n(too large or unreadable)\n" };
    let kind = match file.mode {
        mode if mode.is_link() => ", a link to",
        mode if mode.is_executable() => ", executable",
        _ => "",
    };
    if file.bytes.contains(&0) {
        let checksum = text::fingerprint(file.bytes.iter().copied());
        return format!("{heading}{kind}\n(binary, with checksum {checksum:016x})\n");
    }
    let content = String::from_utf8_lossy(&file.bytes);
    // A carriage return is part of its line.
    let added = Vec::from_iter(content.split_terminator('\n').map(|line| format!("+{line}\n")));
    format!("{heading}{kind}\n--- /dev/null\n+++ b/{name}\n@@ -0,0 +1,{} @@\n{}", added.len(), added.concat())
}
