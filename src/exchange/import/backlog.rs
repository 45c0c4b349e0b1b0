//! A Backlog.md folder: one Markdown file a task.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::issue::{Batch, Issue};
use crate::model::field::Field;
use crate::model::field_value::without_comment;
use crate::model::front_matter::{Document, Entry};
use crate::model::state::Status;
use crate::model::{Error, Kind, Result, text};

const FOLDERS: [&str; 6] = ["tasks", "completed", "drafts", "archive", "archive/tasks", "archive/drafts"];

pub fn read(path: &Path) -> Result<Batch> {
    let candidates = [path.join("backlog"), path.join(".backlog"), path.to_owned()];
    let top = candidates
        .into_iter()
        .find(|top| FOLDERS.iter().any(|folder| top.join(folder).is_dir()))
        .ok_or_else(|| {
            Kind::Invalid.because(
                format!("{} has neither tasks/ nor issues.jsonl", path.display()),
                "name a Backlog.md folder, or a file",
            )
        })?;
    let mut batch = Batch { format: "backlog.md", ..Batch::default() };
    for folder in FOLDERS {
        let mut files: Vec<PathBuf> = fs::read_dir(top.join(folder))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        files.sort();
        for file in
            files.iter().filter(|file| file.extension().is_some_and(|end| end.eq_ignore_ascii_case("md")))
        {
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            if !stem.eq_ignore_ascii_case("readme") {
                let bytes = fs::read(file)
                    .map_err(|error| Error::io(format_args!("read {}", file.display()), &error))?;
                let source = text::decode(&bytes);
                batch.warnings.extend(
                    flaw(&bytes, &source)
                        .map(|flaw| format!("{folder}/{stem}.md: {flaw}; it is read as well as it can be")),
                );
                batch.issues.push(issue(&source, &stem, folder));
            }
        }
    }
    fix_prefixes(&mut batch.issues);
    Ok(batch)
}

fn flaw(bytes: &[u8], source: &str) -> Option<&'static str> {
    match Document::parse(source).block {
        _ if !text::is_decodable(bytes) => Some("it is not all UTF-8"),
        None => Some("it has no front matter"),
        Some(block) => (!block.is_valid_yaml()).then_some("its front matter is not valid YAML"),
    }
}

fn issue(source: &str, stem: &str, folder: &str) -> Issue {
    let document = Document::parse(source);
    // Files are named `task-12 - Title.md`.
    let (id, title) = stem.split_once(" - ").unwrap_or((stem, document.headline().unwrap_or(stem)));
    let mut issue = Issue {
        id: id.to_owned(),
        title: title.to_owned(),
        body: document.body.to_owned(),
        ..Issue::default()
    };
    for entry in document.entries() {
        let value = entry.string();
        let word = without_comment(&value).trim().to_owned();
        match text::normalize(entry.key).as_str() {
            _ if value.is_empty() || value == "[]" => {}
            "id" => issue.id = word,
            "title" => issue.title = value,
            "status" => issue.set_status(&word),
            "priority" => issue.values.push((Field::Priority, word)),
            "ordinal" => issue.values.push((Field::Sequence, word)),
            "type" => issue.values.push((Field::Type, word)),
            "labels" => issue.values.extend(list(entry).map(|label| (Field::Labels, label))),
            "dependencies" => issue.links.extend(list(entry).map(|id| (Field::Needs, id))),
            "parenttaskid" | "parent" => issue.links.push((Field::Parent, word)),
            _ if value.starts_with(['[', '-']) => {
                drop(issue.rest.insert(entry.key.to_lowercase(), list(entry).collect()))
            }
            _ => drop(issue.rest.insert(entry.key.to_lowercase(), value.into())),
        }
    }
    issue.copy_from_rest(Field::Due, &["due_date", "due-date", "duedate", "due"]);
    if let Some(block) = document.block.as_ref().filter(|block| block.unparsed_line.is_some()) {
        issue.rest.insert("front-matter".to_owned(), source[..block.bytes].into());
    }
    match folder {
        _ if issue.status.is_closed() => {}
        "completed" => (issue.status, issue.reason) = (Status::Done, None),
        "drafts" => issue.set_status("draft"),
        "tasks" => {}
        // Backlog.md archives what it will not do.
        _ => (issue.status, issue.reason) = (Status::Cancelled, Some("archived".to_owned())),
    }
    issue
}

/// `[a, 'b c']`, `a, b` or lines of `- a`.
fn list(entry: &Entry) -> impl Iterator<Item = String> {
    let lines = text::lines(entry.value).map(|line| without_comment(line).trim().trim_matches(['[', ']']));
    let items = lines.flat_map(|line| {
        line.strip_prefix("- ").map_or_else(|| line.split(',').collect(), |item| vec![item])
    });
    items.map(|item| item.trim().trim_matches(['"', '\'']).to_owned()).filter(|item| !item.is_empty())
}

/// A link may still use an older prefix, as `task-208` for `BACK-208`.
fn fix_prefixes(issues: &mut [Issue]) {
    let number = |id: &str| id.trim_start_matches(|c: char| !c.is_ascii_digit() || c == '0').to_owned();
    let known: HashSet<String> = issues.iter().map(|issue| issue.id.to_lowercase()).collect();
    let tasks = issues.iter().rev().filter(|issue| !issue.id.to_lowercase().starts_with("draft"));
    let by_number: HashMap<String, String> =
        tasks.map(|issue| (number(&issue.id), issue.id.clone())).collect();
    for (_, target) in issues.iter_mut().flat_map(|issue| &mut issue.links) {
        if let Some(id) = by_number
            .get(&number(target))
            .filter(|_| !known.contains(&target.to_lowercase()) && !number(target).is_empty())
        {
            target.clone_from(id);
        }
    }
}
