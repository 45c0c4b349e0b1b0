//! A task's latest changes, each with the lines that it added and removed.

use std::collections::HashMap;
use std::time::Duration;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use crate::model::history::change::{Address, Commit, Edit, Scope, Seq};
use crate::model::task::field::Field;
use crate::model::task::name;
use crate::model::task::record::{ALIAS, DEFINITION, NOTES, TaskFile, TaskRecord};
use crate::model::{Result, TaskId, text};
use crate::store::{History, Reader};

const MAX_LINES: usize = 60;
const LINE_BYTES: usize = 500;
/// After this long, the diff algorithm stops looking for the smallest diff.
const DIFF_TIME: Duration = Duration::from_millis(20);

#[derive(Serialize)]
pub struct TaskChanges {
    /// The latest first.
    pub changes: Vec<TaskChange>,
    pub total: usize,
}

#[derive(Serialize)]
pub struct TaskChange {
    pub commit: Commit,
    pub files: Vec<Difference>,
    /// Whether undoing it would change more than this task.
    pub reaches_further: bool,
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub file: String,
    /// Each with `+`, `-` or a space.
    pub lines: Vec<(char, String)>,
    pub lines_left_out: usize,
}

impl TaskChanges {
    pub fn load(reader: &Reader, id: TaskId, limit: usize) -> Result<Self> {
        let all = reader.changes_of_task(id)?;
        let by_commit = Vec::from_iter(all.chunk_by(|one, other| one.0 == other.0).rev());
        let mut histories: HashMap<&Address, History> = HashMap::new();
        let (mut record, mut changes) = (reader.record(id)?, Vec::new());
        // The record is taken back one commit at a time.
        for changed in by_commit.iter().take(limit) {
            let (seq, after, mut files) = (changed[0].0, record.clone(), Vec::new());
            for (_, address) in *changed {
                if !histories.contains_key(address) {
                    histories.insert(address, reader.history(address)?);
                }
                let history = &histories[address];
                if address.scope == Scope::Context || address.name == NOTES {
                    files.extend(of_value(reader, address, history, seq)?);
                } else {
                    record.set(
                        &address.name,
                        history.value_before(seq)?.map(|bytes| text::decode(&bytes).into_owned()),
                    );
                }
            }
            files.splice(..0, of_record(&record, &after));
            changes.push(TaskChange {
                commit: reader.commit_of(seq)?,
                files,
                reaches_further: reader.changes_more_than(seq, id)?,
            });
        }
        Ok(Self { changes, total: by_commit.len() })
    }
}

fn of_value(reader: &Reader, address: &Address, history: &History, seq: Seq) -> Result<Option<Difference>> {
    let file = match name::split_key(&address.name) {
        Some((id, key)) => name::key_in_task(id, key),
        None => address.name.clone(),
    };
    let mut edits = history.edits.iter().filter(|logged| logged.seq == seq);
    let (before, after) = match (edits.next().map(|logged| &logged.edit), edits.next()) {
        // Notes can be long, and only their end is new.
        (Some(Edit::Append(_)), None) => {
            (None, reader.edit_in(seq, address)?.and_then(|edit| edit.bytes().map(<[u8]>::to_vec)))
        }
        _ => (history.value_before(seq)?, history.value_before(seq + 1)?),
    };
    let [before, after] = [before, after].map(|bytes| text::decode(&bytes.unwrap_or_default()).into_owned());
    Ok(Difference::between(&file, &before, &after))
}

/// A field is shown by itself only if the text of `task.md` does not show it.
fn of_record(before: &TaskRecord, after: &TaskRecord) -> Vec<Difference> {
    let differs = |name: &str, content: &dyn Fn(&TaskRecord) -> Option<String>| {
        let [before, after] =
            [before, after].map(|record| content(record).filter(|_| record.exists()).unwrap_or_default());
        Difference::between(name, &before, &after)
    };
    let file = |file: TaskFile| differs(file.name(), &|record| record.file(file));
    let field = |field: Field| differs(field.name(), &|record| Some(record.field(field).join(", ")));
    let definition = match before.get(DEFINITION) == after.get(DEFINITION) {
        true => Vec::from_iter(Field::all().map(field)),
        false => vec![file(TaskFile::Definition)],
    };
    let alias = differs(ALIAS, &|record| record.get(ALIAS).map(str::to_owned));
    definition.into_iter().chain([file(TaskFile::Status), file(TaskFile::Owner), alias]).flatten().collect()
}

impl Difference {
    /// `None` if they have the same lines.
    fn between(file: &str, before: &str, after: &str) -> Option<Self> {
        let [before, after] = [before, after].map(|content| Vec::from_iter(text::lines(content)));
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&before, &after);
        let groups = diff.grouped_ops(1);
        let mut changes = groups.iter().flatten().flat_map(|op| diff.iter_changes(op));
        let line = |change: similar::Change<&str>| {
            let sign = match change.tag() {
                ChangeTag::Insert => '+',
                ChangeTag::Delete => '-',
                ChangeTag::Equal => ' ',
            };
            (sign, text::shorten(change.value(), LINE_BYTES).into_owned())
        };
        let lines = Vec::from_iter(changes.by_ref().take(MAX_LINES).map(line));
        (!lines.is_empty()).then(|| Self { file: file.to_owned(), lines, lines_left_out: changes.count() })
    }
}
