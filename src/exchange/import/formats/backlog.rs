//! A Backlog.md folder: one Markdown file a task.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::{self, Files, folder_name};
use super::json::{items, text_of};
use super::{plan, yaml};
use crate::exchange::import::batch::{Batch, Format, Ids, Issue, LinkTarget, Object};
use crate::model::task::field::Field;
use crate::model::task::field_value::without_comment;
use crate::model::task::front_matter::{Document, FrontEntry};
use crate::model::task::state::Status;
use crate::model::{Error, Result, text};
use crate::platform::paths;

const FORMAT: Format = Format { name: "backlog.md", key: "backlog.md", ids: Ids::Permanent };
const FOLDERS: [&str; 4] = ["tasks", "completed", "drafts", "archive"];

pub struct BacklogProject {
    pub top: PathBuf,
    config: Object,
}

pub fn find(path: &Path, files: &mut Files) -> Result<Option<BacklogProject>> {
    let mut read_config = |candidates: &[PathBuf]| -> Result<Option<Object>> {
        let Some(file) = candidates.iter().find(|file| file.is_file()) else { return Ok(None) };
        // Its own program reads this file line by line, so it need not be valid YAML.
        Ok(Some(entries(&format!(
            "---\n{}\n---\n",
            text::decode(&files.read(file)?).trim_start_matches("---")
        ))))
    };
    let outer = read_config(&[path.join("backlog.config.yml"), path.join("../backlog.config.yml")])?;
    let named = outer.as_ref().and_then(|config| text_of(config.get("backlog_directory")));
    let candidates =
        named.iter().map(String::as_str).chain(["backlog", ".backlog"]).map(|name| path.join(name));
    for top in candidates.chain([path.to_owned()]) {
        let own = read_config(&[top.join("config.yml"), top.join("config.yaml")])?;
        let holds_tasks = |folder: &&str| {
            let found = files::under(&top.join(folder), 1);
            found.is_ok_and(|found| {
                found.iter().any(|file| plan::is_markdown(file) && !file.ends_with("tasks.md"))
            })
        };
        let is_configured =
            own.as_ref().or(outer.as_ref()).is_some_and(|config| config.contains_key("statuses"));
        // OpenSpec has an archive too.
        let is_backlog = FOLDERS[..3].iter().any(holds_tasks)
            || holds_tasks(&"archive/tasks")
            || is_configured && top.join("tasks").is_dir();
        if is_backlog {
            return Ok(Some(BacklogProject { top, config: outer.or(own).unwrap_or_default() }));
        }
    }
    Ok(None)
}

pub fn read(BacklogProject { top, config }: &BacklogProject, files: &mut Files) -> Result<Batch> {
    let path =
        paths::canonical(top).map_err(|error| Error::io(format_args!("read {}", top.display()), &error))?;
    let name = text_of(config.get("project_name").or(config.get("projectname")));
    let prefix = name.clone().unwrap_or_else(|| folder_name(&path.join("tasks")));
    let mut batch = Batch { format: FORMAT, path: Some(path), name, prefix, ..Batch::default() };
    let (statuses, mut unread, mut found) =
        (Statuses::of(config), BTreeMap::<String, usize>::new(), Vec::new());
    for file in files::under(top, 32)? {
        let inside = file.strip_prefix(top).unwrap_or(&file).to_owned();
        let mut folders =
            inside.parent().into_iter().flatten().map(|name| name.to_string_lossy().to_lowercase());
        let (Some(folder), second) = (folders.next(), folders.next()) else { continue };
        let is_readme = file.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme"));
        let is_milestone = folder == "archive" && second.as_deref() == Some("milestones");
        match FOLDERS.iter().position(|known| *known == folder) {
            Some(rank) if plan::is_markdown(&file) && !is_readme && !is_milestone => {
                found.push((rank, inside, file))
            }
            _ => *unread.entry(folder).or_default() += 1,
        }
    }
    // Of two tasks with one id, the first keeps it.
    found.sort_by_key(|(rank, inside, _)| (*rank, inside.iter().count()));
    for (rank, inside, file) in found {
        let bytes = files.read(&file)?;
        let source = text::decode(&bytes);
        let flaw = flaw(&bytes, &source);
        batch.warnings.extend(
            flaw.map(|flaw| format!("{}: {flaw}; it is read as well as it can be", inside.display())),
        );
        let mut issue = issue(&source, &file.file_stem().unwrap_or_default().to_string_lossy(), &statuses);
        match FOLDERS[rank] {
            _ if issue.status.is_closed() => {}
            "completed" => issue.set_status("done"),
            "drafts" => issue.set_status("draft"),
            // Backlog.md archives what it will not do.
            "archive" => issue.set_status_because(Status::Cancelled, "archived"),
            _ => {}
        }
        batch.issues.push(issue);
    }
    if !unread.is_empty() {
        let counts =
            unread.iter().map(|(folder, count)| format!("{} in {folder}/", text::count(*count, "file")));
        batch.warnings.insert(0, format!("not tasks, and not imported: {}", text::join(counts, ", ")));
    }
    fix_prefixes(&mut batch.issues);
    Ok(batch)
}

/// The project's own statuses, in the order of its board.
struct Statuses {
    words: Vec<String>,
    /// The position of the one that a new task gets.
    first: usize,
}

impl Statuses {
    fn of(config: &Object) -> Self {
        let words = Vec::from_iter(items(config.get("statuses")).iter().map(|word| text::normalize(word)));
        let default = text_of(config.get("default_status")).map(|word| text::normalize(&word));
        let first = words.iter().position(|word| Some(word) == default.as_ref());
        let open = || words.iter().position(|word| Status::from_word(word) == Some(Status::Open));
        Self { first: first.or_else(open).unwrap_or(0), words }
    }

    /// A word that we know keeps its meaning. Any other gets one from its place on the board.
    fn apply(&self, issue: &mut Issue, written: &str) {
        let word = text::normalize(written);
        let place = self.words.iter().position(|known| *known == word).filter(|_| word != "draft");
        let started =
            self.words.iter().position(|known| Status::from_word(known) == Some(Status::InProgress));
        match place.filter(|_| Status::from_word(written).is_none()) {
            Some(place) if place == self.first => issue.status = Status::Open,
            Some(place) if place + 1 == self.words.len() => issue.status = Status::Done,
            Some(place) if place > self.first && started.is_some_and(|started| place < started) => {
                issue.status = Status::Open
            }
            Some(place) if place > self.first => issue.set_status_because(Status::InProgress, written),
            _ => issue.set_status(written),
        }
    }
}

fn flaw(bytes: &[u8], source: &str) -> Option<&'static str> {
    match Document::parse(source).block {
        _ if !text::is_decodable(bytes) => Some("it is not all UTF-8"),
        None => Some("it has no front matter"),
        Some(_) => as_yaml(source).is_none().then_some("its front matter is not valid YAML"),
    }
}

fn as_yaml(source: &str) -> Option<Object> {
    let block = Document::parse(source).block?;
    let lines = text::lines(text::trim(&source[..block.bytes])).skip(1);
    yaml::mapping(&text::join(lines, "\n"))
}

/// The front matter as YAML, or where that is not valid, each entry by itself.
fn entries(source: &str) -> Object {
    as_yaml(source).unwrap_or_else(|| {
        let value = |entry: &FrontEntry| match entry.string() {
            value if value.starts_with(['[', '-']) && !entry.key.eq_ignore_ascii_case("title") => {
                list(entry).collect()
            }
            value => Value::from(value),
        };
        Document::parse(source)
            .entries()
            .iter()
            .map(|entry| (entry.key.to_lowercase(), value(entry)))
            .collect()
    })
}

/// `[a, 'b c']`, `a, b` or lines of `- a`.
fn list(entry: &FrontEntry) -> impl Iterator<Item = String> {
    let lines = text::lines(entry.value).map(|line| without_comment(line).trim().trim_matches(['[', ']']));
    let items = lines.flat_map(|line| {
        line.strip_prefix("- ").map_or_else(|| line.split(',').collect(), |item| vec![item])
    });
    items.map(|item| item.trim().trim_matches(['"', '\'']).to_owned()).filter(|item| !item.is_empty())
}

fn issue(source: &str, stem: &str, statuses: &Statuses) -> Issue {
    let document = Document::parse(source);
    // Files are named `task-12 - Title.md`.
    let (id, title) = stem.split_once(" - ").unwrap_or((stem, document.headline().unwrap_or(stem)));
    let mut issue = Issue {
        id: id.to_owned(),
        title: title.to_owned(),
        body: document.body.to_owned(),
        ..Issue::default()
    };
    let mut entries = entries(source);
    for key in Vec::from_iter(entries.keys().cloned()) {
        let list = items(entries.get(&key));
        let Some(word) = text_of(entries.get(&key)).filter(|_| !list.is_empty()) else { continue };
        match text::normalize(&key).as_str() {
            "id" => issue.id = word,
            // YAML takes `title: [WIP]` for a list, and `title: [WIP] Parser` for a mistake.
            "title" if entries[&key].is_string() => issue.title = word,
            "title" => issue.title = document.string("title").unwrap_or(word),
            "status" => statuses.apply(&mut issue, &word),
            "priority" => issue.values.push((Field::Priority, word)),
            "ordinal" => issue.values.push((Field::Sequence, word)),
            "type" => issue.values.push((Field::Type, word)),
            "labels" => issue.add_values(Field::Labels, list),
            "dependencies" => issue.link(Field::Needs, list),
            "parenttaskid" | "parent" => issue.link(Field::Parent, [word]),
            "duedate" | "due" => {
                issue.values.push((Field::Due, word));
                continue;
            }
            _ => continue,
        }
        entries.shift_remove(&key);
    }
    if let Some(block) = document.block.as_ref().filter(|block| block.unparsed_line.is_some()) {
        entries.insert("front-matter".to_owned(), source[..block.bytes].into());
    }
    Issue { rest: entries.into(), ..issue }
}

/// A link may still use an older prefix, as `task-208` for `BACK-208`.
fn fix_prefixes(issues: &mut [Issue]) {
    let number = |id: &str| id.trim_start_matches(|c: char| !c.is_ascii_digit() || c == '0').to_owned();
    let known: HashSet<String> = issues.iter().map(|issue| issue.id.to_lowercase()).collect();
    let tasks = issues.iter().rev().filter(|issue| !issue.id.to_lowercase().starts_with("draft"));
    let by_number: HashMap<String, String> =
        tasks.map(|issue| (number(&issue.id), issue.id.clone())).collect();
    for (_, target) in issues.iter_mut().flat_map(|issue| &mut issue.links) {
        if let LinkTarget::Id(target) = target
            && let Some(id) = by_number.get(&number(target))
            && !known.contains(&target.to_lowercase())
            && !number(target).is_empty()
        {
            target.clone_from(id);
        }
    }
}
