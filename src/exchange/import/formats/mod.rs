//! Recognising a file or a folder, and reading it whole.

mod backlog;
mod beads;
mod claude_tasks;
mod cursor;
mod files;
mod finding;
mod github;
mod json;
pub mod plan;
mod ralph;
mod task_master;
mod taskwarrior;
mod yaml;

use std::io::Read;
use std::path::{Path, PathBuf};

use self::files::Files;
pub use self::finding::sources_in;
use super::batch::Batch;
use super::own_export::OwnExport;
use crate::model::{Error, Kind, Result, text};
use crate::platform::paths;

const KNOWN: &str = "import reads spec-kit, Kiro and OpenSpec tasks.md, TODO.md and other Markdown plans, Task \
    Master's tasks.json, Cursor's plans, Ralph's prd.json, Claude Code's task lists and plans, `gh issue list --json number,title,body,state,url`, Beads' \
    JSONL, `task export` from Taskwarrior, a Backlog.md folder, and a crumbfs export";

/// Where each program keeps its one file, from the folders that people name.
const FILES: [&str; 7] = [
    "issues.jsonl",
    ".beads/issues.jsonl",
    "tasks.json",
    "tasks/tasks.json",
    ".taskmaster/tasks/tasks.json",
    "tasks.md",
    "prd.json",
];

pub enum SourceContent {
    Export(OwnExport),
    /// With warnings about the files beside them that were not read.
    Batches(Vec<Batch>, Vec<String>),
}

fn unknown(cause: &str) -> Error {
    Kind::Invalid.because(cause, KNOWN)
}

fn unrecognised(source: &str, path: &Path) -> Error {
    if !path
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("json") || end.eq_ignore_ascii_case("jsonl"))
    {
        return unknown("its format is unknown");
    }
    let line = text::lines(source).take_while(|line| text::trim(line).is_empty()).count() + 1;
    Kind::Invalid.because(
        format!("line {line}: this begins no JSON object, so its format is unknown"),
        "take away any comment or other text above the JSON",
    )
}

pub fn read(path: &Path) -> Result<SourceContent> {
    let mut files = Files::default();
    if path.is_dir() { read_folder(path, &mut files) } else { read_file(path, &mut files) }
}

fn read_file(path: &Path, files: &mut Files) -> Result<SourceContent> {
    let canonical = paths::canonical(path).ok().filter(|path| path.is_file());
    let (file, start) = files::open(path)?;
    // An export as crumbfs wrote it needs no decoding, and so is never held whole.
    let content = match start.starts_with(b"{\"") && files::is_export(&text::decode(&start)) {
        true => OwnExport::read(&mut start.as_slice().chain(file)).map(SourceContent::Export),
        false => parse(files.read_rest(path, file, start)?, canonical.as_deref().unwrap_or(path)),
    };
    let mut content = content.map_err(|error| error.at(path.display()))?;
    if let SourceContent::Batches(batches, _) = &mut content {
        batches.iter_mut().for_each(|batch| batch.path = batch.path.take().or(canonical.clone()));
    }
    Ok(content)
}

/// A project may hold several sources. The first is read, and the others are named.
fn read_folder(folder: &Path, files: &mut Files) -> Result<SourceContent> {
    let mut single =
        FILES.iter().map(|name| folder.join(name)).filter(|file| file.is_file()).collect::<Vec<_>>();
    let has_tasks_folder = single.iter().any(|file| file.starts_with(folder.join("tasks")));
    let backlog = backlog::find(folder, files)?.filter(|project| !has_tasks_folder || project.top != folder);
    let is_beads = single.first().is_some_and(|file| file.ends_with("issues.jsonl"));
    let mut content = match backlog {
        Some(project) if !is_beads => {
            SourceContent::Batches(vec![backlog::read(&project, files)?], Vec::new())
        }
        _ if single.is_empty() => return read_many(folder, files),
        other => {
            single.extend(other.map(|project| project.top));
            read_file(&single.remove(0), files)?
        }
    };
    if let SourceContent::Batches(_, unread) = &mut content {
        unread
            .extend(single.iter().map(|other| format!("{} is not read; import it by name", other.display())));
    }
    Ok(content)
}

fn is_named(path: &Path, name: &str) -> bool {
    path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name))
}

fn is_archived(path: &Path, folder: &Path) -> bool {
    path.strip_prefix(folder).is_ok_and(|inside| inside.iter().any(|name| name == "archive"))
}

/// The plans under `specs/`, `.kiro/` or `openspec/`, or Claude Code's plans or task lists.
fn read_many(folder: &Path, files: &mut Files) -> Result<SourceContent> {
    let is_plan = |path: &&PathBuf| {
        let is_in_plans = path.parent().is_some_and(|parent| parent == folder && is_named(parent, "plans"))
            || path.to_string_lossy().ends_with(cursor::ENDING);
        is_named(path, "tasks.md") || is_in_plans && plan::is_markdown(path)
    };
    let all = files::under(folder, 3)?;
    let mut batches = claude_tasks::read_lists(&all, files)?;
    for plan in all.iter().filter(is_plan) {
        let is_archived = is_archived(plan, folder);
        let read = match read_file(plan, files) {
            Ok(SourceContent::Batches(read, _)) => read,
            Err(error) if !is_archived => return Err(error),
            _ => vec![Batch { path: Some(plan.clone()), ..Batch::default() }],
        };
        batches.extend(read.into_iter().map(|batch| Batch { is_archived, ..batch }));
    }
    match batches.first() {
        Some(_) => Ok(SourceContent::Batches(batches, Vec::new())),
        None if is_named(folder, ".beads") => Err(Kind::Invalid.because(
            format!("{} has no issues.jsonl, which Beads writes only when asked", folder.display()),
            "run `bd export --include-memories -o .beads/issues.jsonl`, and import again",
        )),
        None => Err(unknown("it holds nothing of a known format; if a file in it is a plan, name that file")
            .at(folder.display())),
    }
}

/// `path` is only a hint of the format.
pub fn parse(bytes: Vec<u8>, path: &Path) -> Result<SourceContent> {
    let source = files::decode(&bytes)?;
    let start = text::trim(&source);
    if files::is_export(start) {
        return OwnExport::read(&mut source.as_bytes()).map(SourceContent::Export);
    }
    if start.is_empty() {
        return Err(unknown("it is empty"));
    }
    if !json::is_json(start) {
        if let Some((before, _)) = source.split_once('\0') {
            let line = before.matches('\n').count() + 1;
            return Err(unknown(&format!(
                "its format is unknown: line {line} has a NUL byte, which text does not"
            )));
        }
        if let Some(batch) = cursor::read(&source, path)? {
            return Ok(SourceContent::Batches(vec![batch], Vec::new()));
        }
        let batch = plan::read(&source, path)?.ok_or_else(|| unrecognised(&source, path))?;
        return Ok(SourceContent::Batches(vec![Batch { plan_bytes: Some(bytes), ..batch }], Vec::new()));
    }
    let (objects, all) = (|| json::objects(&source), || json::objects(&source).collect::<Result<Vec<_>>>());
    let Some((first_line, first)) = objects().next().transpose()? else {
        return Ok(SourceContent::Batches(vec![github::read(Vec::new(), path)?], Vec::new()));
    };
    let has = |key: &str| first.contains_key(key);
    let is_beads = || match start.starts_with('[') {
        true => has("title") && objects().flatten().all(|(_, object)| object.contains_key("id")),
        false => has("id") || has("title") || has("_type"),
    };
    let batches = if ralph::is_its_file(&first) {
        vec![ralph::read(&first, &source)?]
    } else if has("uuid") && !has("title") {
        vec![taskwarrior::read(all()?)?]
    } else if has("number") && !has("issue_type") {
        vec![github::read(all()?, path)?]
    } else if has("subject") && has("id") && !has("title") {
        vec![claude_tasks::read(all()?, path.parent().filter(|_| path.is_file()))?]
    } else if has("content") && has("status") && !has("title") {
        vec![claude_tasks::read_todos(all()?)?]
    } else if task_master::is_its_file(&first) && objects().nth(1).transpose()?.is_none() {
        task_master::read(&first, &source)?
    } else if is_beads() {
        vec![beads::read(&source, path)?]
    } else {
        let keys = text::shorten(&text::join(first.keys(), ", "), 200).into_owned();
        return Err(unknown(&format!(
            "line {first_line}: this object has the keys {keys}, so its format is unknown"
        )));
    };
    Ok(SourceContent::Batches(batches, Vec::new()))
}
