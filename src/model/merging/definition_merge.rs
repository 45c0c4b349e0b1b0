//! Merging a save of `task.md` that began from an older copy. Only what the writer changed is changed.
//!
//! Front matter is merged by entry, and a list by item. The body is merged by line.

use std::collections::HashSet;

use jiff::tz::TimeZone;

use super::line_merge::{self, Keep, MergedText};
use crate::model::task::definition::{self, BLOCKS};
use crate::model::task::field::Field;
use crate::model::task::field_value::without_comment;
use crate::model::task::front_matter::Document;
use crate::model::text;

const OTHER_SIDE: &str = "# saved meanwhile: ";

#[derive(Debug, PartialEq, Eq)]
pub struct MergedDefinition {
    pub text: String,
    /// What both sides changed: the keys of entries, and `the text`.
    pub conflicts: Vec<String>,
}

impl From<MergedDefinition> for MergedText {
    fn from(merged: MergedDefinition) -> Self {
        Self { text: merged.text, has_conflict: !merged.conflicts.is_empty() }
    }
}

/// All the entries that set one value, which may have several keys, such as `tags` and `labels`.
struct FrontSetting<'a> {
    name: String,
    key: &'a str,
    values: Vec<&'a str>,
    lines: Vec<&'a str>,
}

fn settings<'a>(document: &Document<'a>) -> Vec<FrontSetting<'a>> {
    let mut settings: Vec<FrontSetting> = Vec::new();
    for entry in document.entries() {
        let name = definition::name_of(entry.key);
        if settings.iter().all(|setting| setting.name != name) {
            settings.push(FrontSetting {
                name: name.clone(),
                key: entry.key,
                values: Vec::new(),
                lines: Vec::new(),
            });
        }
        let mut lines = Vec::from_iter(text::lines(entry.source));
        let last = lines.iter().rposition(|line| !line.starts_with('#') && !line.trim().is_empty());
        let comments = lines.split_off(last.map_or(0, |last| last + 1));
        for setting in settings.iter_mut().filter(|setting| setting.name == name) {
            setting.values.push(entry.value);
            setting.lines.extend(&lines);
        }
        // To edit the comments below an entry is not to edit its value.
        let name = format!("#{name}");
        match settings.iter_mut().find(|setting| setting.name == name) {
            Some(setting) => setting.lines.extend(comments),
            None => {
                settings.push(FrontSetting { name, key: "a comment", values: Vec::new(), lines: comments })
            }
        }
    }
    settings
}

/// Applies the changes from `base` to `written` to `current`.
pub fn merge(base: &str, written: &str, current: &str) -> MergedDefinition {
    merge_keeping(base, written, current, Keep::Both)
}

/// Like [`merge`], for two machines' stored texts. The later text wins a conflict. Its front-matter lines for
/// fields are kept as they are, because fields are stored and merged separately.
pub fn merge_stored(base: &str, later: &str, earlier: &str) -> MergedText {
    merge_keeping(base, later, earlier, Keep::Written).into()
}

fn merge_keeping(base: &str, written: &str, current: &str, keep: Keep) -> MergedDefinition {
    let documents = [base, written, current].map(Document::parse);
    let [base_body, our_body, their_body] =
        documents.each_ref().map(|document| document.body.trim_start_matches(text::BOM));
    let body = line_merge::merge(base_body, our_body, their_body, keep);
    let [base_settings, mut ours, theirs] = documents.each_ref().map(settings);
    let [base_block, our_block, their_block] = documents.each_ref().map(|document| document.block.as_ref());
    // A save with no front matter leaves the fields alone.
    if our_block.is_none() && keep == Keep::Both {
        ours = settings(&documents[0]);
        ours.retain(|setting| definition::value_name(setting.key).is_some());
    }

    let (mut lines, mut conflicts) = (Vec::new(), Vec::new());
    let only_theirs = theirs.iter().filter(|their| ours.iter().all(|our| our.name != their.name));
    for FrontSetting { name, key, .. } in ours.iter().chain(only_theirs) {
        let sides =
            [&base_settings, &ours, &theirs].map(|side| side.iter().find(|setting| setting.name == *name));
        let [base, our, their] = sides.map(|side| side.map_or(&[][..], |setting| &setting.lines));
        let owned = |lines: &[&str]| Vec::from_iter(lines.iter().map(|line| (*line).to_owned()));
        if keep == Keep::Written && definition::value_name(key).is_some() {
            lines.extend(owned(our));
        } else if is_same(our, base) {
            lines.extend(owned(their));
        } else if is_same(their, base) || is_same(their, our) {
            lines.extend(owned(our));
        } else if let Some(items) = merge_list(name, sides) {
            lines.extend((!items.is_empty()).then(|| definition::list_entry(key, &items)));
            let written = their.iter().chain(our.iter().filter(|line| !their.contains(line)));
            let comments = written.map(|line| &line[without_comment(line).len()..]);
            lines.extend(comments.filter(|comment| !comment.is_empty()).map(str::to_owned));
        } else {
            conflicts.push((*key).to_owned());
            lines.extend(owned(our));
            let prefix = if our.is_empty() { "" } else { OTHER_SIDE };
            lines.extend(their.iter().filter(|_| keep == Keep::Both).map(|line| format!("{prefix}{line}")));
        }
    }
    conflicts.extend(body.has_conflict.then(|| "the text".to_owned()));

    let newline = text::newline_of(written);
    let entries: String = lines.iter().flat_map(|line| [line.as_str(), newline]).collect();
    let has_new_opening =
        our_block.is_some_and(|ours| base_block.is_none_or(|base| base.opening != ours.opening));
    let block = if has_new_opening { our_block } else { their_block.or(our_block) };
    let text = match block.filter(|_| our_block.is_some() || !entries.is_empty()) {
        Some(block) => format!("{}{entries}{}{}", block.opening, text::ended(block.closing), body.text),
        None => body.text,
    };
    MergedDefinition { text, conflicts }
}

fn is_same(one: &[&str], other: &[&str]) -> bool {
    let [one, other] =
        [one, other].map(|lines| lines.iter().map(|line| line.trim_end()).filter(|line| !line.is_empty()));
    one.eq(other)
}

/// `None` if it is no list.
fn merge_list(name: &str, sides: [Option<&FrontSetting>; 3]) -> Option<Vec<String>> {
    let field = if name == BLOCKS {
        Field::Needs
    } else {
        Field::all().find(|field| field.name() == name && field.is_list())?
    };
    let [base, ours, theirs] = sides.map(|side| {
        let values = side.iter().flat_map(|setting| &setting.values);
        values.map(|value| field.parse_absolute(value, &TimeZone::UTC).ok()).collect::<Option<Vec<_>>>()
    });
    Some(merge_items(&base?.concat(), &ours?.concat(), &theirs?.concat()))
}

/// Their items, with those that we added and without those that we removed.
pub fn merge_items(base: &[String], ours: &[String], theirs: &[String]) -> Vec<String> {
    let [in_base, in_ours, in_theirs] = [base, ours, theirs].map(HashSet::<&String>::from_iter);
    let kept = theirs.iter().filter(|item| in_ours.contains(item) || !in_base.contains(item));
    let added = ours.iter().filter(|item| !in_base.contains(item) && !in_theirs.contains(item));
    kept.chain(added).cloned().collect()
}
