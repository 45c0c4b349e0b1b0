//! Claude Code's task lists: a folder with one `N.json` for each task.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::files::{self, Files};
use super::json::{self, take, take_items};
use crate::exchange::import::batch::{Batch, Format, Ids, Issue, LinkTarget, Object};
use crate::model::task::field::Field;
use crate::model::{Kind, Result, text};
use crate::platform::paths;

const FORMAT: Format = Format { name: "claude-code", key: "claude-code", ids: Ids::Shifting };

/// One batch for each folder that has such files among `all`.
pub fn read_lists(all: &[PathBuf], files: &mut Files) -> Result<Vec<Batch>> {
    let number = |file: &Path| file.file_name()?.to_str()?.strip_suffix(".json")?.parse::<u64>().ok();
    let mut lists: BTreeMap<&Path, BTreeMap<u64, &PathBuf>> = BTreeMap::new();
    for (folder, number, file) in all.iter().filter_map(|file| Some((file.parent()?, number(file)?, file))) {
        lists.entry(folder).or_default().insert(number, file);
    }
    let mut batches = Vec::new();
    for (folder, list) in lists {
        let mut objects = Vec::new();
        for file in list.values() {
            let bytes = files.read(file)?;
            let read =
                files::decode(&bytes).and_then(|source| json::objects(&source).collect::<Result<Vec<_>>>());
            objects.extend(read.map_err(|error| error.at(file.display()))?);
        }
        if objects.iter().any(|(_, object)| object.contains_key("subject")) {
            let mut batch = read(objects, paths::canonical(folder).ok().as_deref())
                .map_err(|error| error.at(folder.display()))?;
            let others = all.iter().filter(|file| file.parent() == Some(folder) && number(file).is_none());
            batch
                .warnings
                .extend(others.map(|file| format!("{} is no task, and is not read", file.display())));
            batches.push(batch);
        }
    }
    Ok(batches)
}

/// A pipe has no `folder`.
pub fn read(objects: Vec<(usize, Object)>, folder: Option<&Path>) -> Result<Batch> {
    let list = folder.and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let prefix = if list.is_empty() || list == "tasks" { "claude".to_owned() } else { text::slug(&list, 12) };
    let path = folder.map(Path::to_owned);
    let mut batch = Batch { format: FORMAT, path, prefix, forgets_finished: true, ..Batch::default() };
    let mut blockers: HashMap<String, Vec<String>> = HashMap::new();
    for (line, mut object) in objects {
        let id = take(&mut object, "id").unwrap_or_default();
        let title = take(&mut object, "subject").ok_or_else(|| {
            Kind::Invalid.because(
                format!("line {line}: task {} has no subject", text::quote(&id)),
                "give it one, or remove its file",
            )
        })?;
        let body = text::ended(&take(&mut object, "description").unwrap_or_default());
        let mut issue = Issue { id, title, body, ..Issue::default() };
        match take(&mut object, "status").as_deref().unwrap_or("pending") {
            "deleted" => {
                batch.deleted.push(issue.id);
                continue;
            }
            other => issue.set_status(other),
        }
        issue.add_values(Field::Priority, take(&mut object, "priority"));
        issue.link(Field::Needs, take_items(&mut object, "blockedby"));
        for blocked in take_items(&mut object, "blocks") {
            blockers.entry(blocked).or_default().push(issue.id.clone());
        }
        batch.issues.push(Issue { rest: object.into(), ..issue });
    }
    // A link is usually written at both of its ends.
    for issue in &mut batch.issues {
        let mut more = blockers.remove(&issue.id).unwrap_or_default();
        more.retain(|id| !issue.links.contains(&(Field::Needs, LinkTarget::Id(id.clone()))));
        issue.link(Field::Needs, more);
    }
    Ok(batch)
}

/// The one file that a session of an older Claude Code kept under `todos/`.
pub fn read_todos(mut objects: Vec<(usize, Object)>) -> Result<Batch> {
    for (_, object) in &mut objects {
        let content = take(object, "content").unwrap_or_default();
        let (subject, description) = content.trim().split_once('\n').unwrap_or((&content, ""));
        object
            .extend([("subject".to_owned(), subject.into()), ("description".to_owned(), description.into())]);
    }
    read(objects, None)
}
