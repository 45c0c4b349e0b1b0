//! Taking an item's id and markers out of its title: `T012 [P] [US1] Add the form (depends on T010) #ui`.

use jiff::tz::TimeZone;

use super::clauses::{self, names_in};
use super::node::OutlineNode;
use super::pattern::{Pattern, pattern};
use super::status;
use crate::model::task::field::Field;
use crate::model::task::state::Status;
use crate::model::{plan, text};

const ID_FORMS: &str = r"((?:T\d+|[A-Z]-?\d{3})[a-z]?(?:[.-][0-9A-Z]+)*|\d+(?:\.\d+)+[a-z]?)\.?|(\d+)[.)]|Task (\d+(?:\.\d+)*)|([A-Z]{1,10}-?\d+)[*\]]*:";

/// `T012`, `U-012`, `1.2`, `3.`, `Task 4:` or `API-7:`, perhaps in bold or in brackets. `UTF-8 support` has no id.
static ID: Pattern = pattern!(r"^(?:\*\*|\[)?(?:{ID_FORMS})[*\]:]*(?: +[-–—:])?(?: +|$)");
static BRACKETS: Pattern = pattern!(r"(?:^| )[*_]{{0,2}}\(([^()]*)\)[*_]{{0,2}}");
static DEPENDS: Pattern = pattern!(
    r"(?i)^(?:depends(?: on)?|blocked by|needs|requires|after|waits for|once)(:? +|:)(.+?)(?: (?:is|are) done)?$"
);
static BLOCKS: Pattern = pattern!(r"(?i)^(?:blocks|before):? +(.+)$");

#[derive(Debug, Default)]
pub struct Markers {
    pub id: String,
    pub title: String,
    /// With any status or need that it has in words.
    pub whole_title: String,
    /// See [`Issue::places`](crate::exchange::import::batch::Issue::places).
    pub places: Vec<(String, String)>,
    /// `[P]`: it may run beside its neighbours.
    pub is_parallel: bool,
    /// Kiro's `[ ]*`.
    pub is_optional: bool,
    pub is_struck_out: bool,
    /// From `[X]` after the id, or from a mark such as `[complete]`.
    pub status: Option<Status>,
    pub values: Vec<(Field, String)>,
    /// Each names an id, a title, or a range of ids.
    pub needs: Vec<String>,
    /// The same for the items that need this one.
    pub blocks: Vec<String>,
    /// The same for the other links.
    pub links: Vec<(Field, String)>,
    /// For `imported:`.
    pub kept: Vec<(&'static str, String)>,
}

/// What a kind of plan writes in its titles.
#[derive(Clone, Copy)]
pub struct Style {
    pub has_ids: bool,
    /// Whether every `[Word]` after the id is a label, as in spec-kit.
    pub has_tags: bool,
    /// `#tag @name 2027-01-31` at the end, as in `TODO.md`.
    pub has_endings: bool,
}

fn tidy(written: &str) -> (bool, String) {
    let optional =
        written.strip_prefix('*').or(written.strip_prefix("\\*")).filter(|rest| !rest.starts_with('*'));
    (optional.is_some(), text::join(optional.unwrap_or(written).split_whitespace(), " "))
}

fn split_id(title: &str) -> Option<(&str, &str)> {
    let found = ID.as_ref()?.captures(title)?;
    let id = found.iter().skip(1).flatten().next()?;
    Some((id.as_str(), &title[found.get(0)?.end()..]))
}

pub fn id_of(written: &str) -> Option<String> {
    split_id(tidy(written).1.trim_start_matches("~~")).map(|(id, _)| id.to_owned())
}

/// Whether it begins with one of spec-kit's ids.
pub fn has_task_number(written: &str) -> bool {
    id_of(written)
        .and_then(|id| id.strip_prefix('T')?.trim_start_matches('-').get(..3)?.parse::<u32>().ok())
        .is_some()
}

impl Markers {
    /// `is_item` says whether a name means an item of the plan. `(after lunch)` is part of a title.
    pub fn read(node: &OutlineNode, style: Style, is_item: &dyn Fn(&str) -> bool) -> Self {
        let (is_optional, whole) = tidy(&node.text);
        let mut markers = Self { is_optional, ..Self::default() };
        let unstruck = markers.take_strike(&whole);
        let mut rest = markers.take_tags(unstruck, false);
        if let Some((id, after)) = split_id(rest).filter(|_| style.has_ids) {
            id.clone_into(&mut markers.id);
            rest = markers.take_tags(after, style.has_tags);
            // `**T001 [P]** – Title`
            rest = (rest.strip_prefix("** ").or(rest.strip_prefix(": ")))
                .map_or(rest, |rest| rest.trim_start_matches(['-', '–', '—', ' ']));
            rest = markers.take_last_tags(rest);
        }
        let title = markers.take_brackets(rest, is_item);
        let title = markers.take_endings(&title, style.has_endings).trim();
        // The id and the markers may stand outside it, as in `T001 ~~Title~~ (P1)`.
        let title = markers.take_strike(title);
        // Bold may have begun before the id.
        let bare = title.strip_suffix("**").map(|inner| inner.strip_prefix("**").unwrap_or(inner));
        markers.title = bare.filter(|bare| !bare.contains("**")).unwrap_or(title).trim().to_owned();
        if markers.title.is_empty() {
            markers.title = if markers.id.is_empty() { whole } else { markers.id.clone() };
        }
        markers.whole_title.clone_from(&markers.title);
        markers.take_words(node, is_item);
        markers
    }

    fn take_words(&mut self, node: &OutlineNode, is_item: &dyn Fn(&str) -> bool) {
        let takes_glyph = !node.is_heading || node.stage.is_some() || id_of(&node.text).is_some();
        if let Some((rest, status)) =
            status::split_mark(&self.title, takes_glyph).filter(|_| node.mark.is_none())
        {
            self.title = rest;
            self.status = Some(status);
        }
        let (rest, needs) = clauses::split_clauses(&self.title, is_item);
        if !rest.is_empty() {
            self.title = rest;
            self.needs.extend(needs);
        }
        // `**Step 1:** Commit`
        if let Some((bold, rest)) = self.title.strip_prefix("**").and_then(|rest| rest.split_once("**")) {
            self.title = format!("{bold}{rest}");
        }
    }

    /// For another line of the same item.
    pub fn absorb(&mut self, other: Self) {
        self.status = self.status.or(other.status);
        self.places.extend(other.places);
        self.needs.extend(other.needs);
        self.blocks.extend(other.blocks);
        self.links.extend(other.links);
        let is_new =
            |(field, _): &(Field, String)| field.is_list() || self.values.iter().all(|(own, _)| own != field);
        let values = Vec::from_iter(other.values.into_iter().filter(is_new));
        self.values.extend(values);
    }

    fn take_tags<'t>(&mut self, mut rest: &'t str, takes_any: bool) -> &'t str {
        while let Some((tag, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            let is_word = tag.len() <= 24 && tag.chars().all(|c| c.is_alphanumeric() || "-_,".contains(c));
            match tag.to_uppercase().as_str() {
                _ if after.starts_with('(') || !is_word || tag.is_empty() => break,
                "P" => self.is_parallel = true,
                "X" => self.status = Some(Status::Done),
                upper if number_after("P", upper).is_some() => self.values.extend(priority(upper)),
                upper if takes_any || number_after("US", upper).is_some() => {
                    self.values.extend(tag.split(',').map(|label| (Field::Labels, label.to_lowercase())))
                }
                _ => break,
            }
            rest = after.trim_start();
        }
        rest
    }

    fn take_strike<'t>(&mut self, text: &'t str) -> &'t str {
        let inside = text.strip_prefix("~~").and_then(|rest| rest.strip_suffix("~~"));
        let inside = inside.filter(|inside| !inside.contains("~~"));
        self.is_struck_out |= inside.is_some();
        inside.unwrap_or(text)
    }

    /// Only those that mean something: a title may well end with `array[i]`.
    fn take_last_tags<'t>(&mut self, mut title: &'t str) -> &'t str {
        while let Some(start) = title.rfind(" [")
            && title.ends_with(']')
            && self.take_tags(&title[start + 1..], false).is_empty()
        {
            title = &title[..start];
        }
        title
    }

    fn take_brackets(&mut self, title: &str, is_item: &dyn Fn(&str) -> bool) -> String {
        let (mut kept, mut done) = (String::new(), 0);
        for found in BRACKETS.iter().flat_map(|pattern| pattern.captures_iter(title)).take(50) {
            let (Some(whole), Some(inside)) = (found.get(0), found.get(1)) else { continue };
            let is_code = title[..whole.start()].matches('`').count() % 2 == 1;
            if !is_code && self.take_settings(inside.as_str().trim(), is_item) {
                kept.push_str(&title[done..whole.start()]);
                // Emphasis that only ends here belongs to the title.
                let is_wrapped = !whole.as_str().trim_start().starts_with('(');
                done = if is_wrapped { whole.end() } else { inside.end() + 1 };
            }
        }
        kept + &title[done..]
    }

    /// Returns whether all that is in a pair of brackets was understood.
    fn take_settings(&mut self, inside: &str, is_item: &dyn Fn(&str) -> bool) -> bool {
        let level = inside.split_once(':').filter(|(key, _)| Field::from_key(key) == Some(Field::Priority));
        if let Some(level) = priority(&level.map_or(inside, |(_, level)| level.trim()).to_uppercase()) {
            self.values.push(level);
            return true;
        }
        let is_valid = |(field, value): &(Option<Field>, String)| {
            field.is_none_or(|field| field.is_link() || field.parse_absolute(value, &TimeZone::UTC).is_ok())
        };
        if let Some(settings) = plan::settings(inside).filter(|settings| settings.iter().all(is_valid)) {
            for (field, value) in settings {
                match field {
                    None => self.id = value,
                    Some(field) if field.is_link() => self.link(field, &value, is_item),
                    Some(field) if field.is_list() => {
                        self.values.extend(names_in(&value).into_iter().map(|name| (field, name)))
                    }
                    Some(field) => self.values.push((field, value)),
                }
            }
            return true;
        }
        let blocked =
            BLOCKS.as_ref().and_then(|pattern| pattern.captures(inside)).map(|found| names_in(&found[1]));
        if let Some(names) =
            blocked.filter(|names| !names.is_empty() && names.iter().all(|name| is_item(name)))
        {
            self.blocks.extend(names);
            return true;
        }
        let Some(found) = DEPENDS.as_ref().and_then(|pattern| pattern.captures(inside)) else { return false };
        let is_link = found[1].contains(':')
            || is_item(&found[2])
            || names_in(&found[2]).iter().any(|name| is_item(name));
        if is_link {
            self.link(Field::Needs, &found[2], is_item);
        }
        is_link
    }

    /// A title may itself have a comma or an "and".
    fn link(&mut self, field: Field, list: &str, is_item: &dyn Fn(&str) -> bool) {
        let mut targets = names_in(list);
        if is_item(list) && !targets.iter().any(|name| is_item(name)) {
            targets = vec![list.to_owned()];
        }
        match field {
            Field::Needs => self.needs.extend(targets),
            _ => self.links.extend(targets.into_iter().map(|name| (field, name))),
        }
    }

    fn take_endings<'t>(&mut self, mut title: &'t str, has_endings: bool) -> &'t str {
        if let Some((rest, estimate)) =
            plan::split_estimate(title).filter(|(_, estimate)| is_value(Field::Estimate, estimate))
        {
            self.values.push((Field::Estimate, estimate.to_owned()));
            title = rest;
        }
        // In `Ask @ann` and `Ship by 2027-01-31`, the last word is part of the sentence.
        const LEADS_ON: [&str; 14] = [
            "by", "on", "before", "after", "until", "from", "to", "for", "with", "of", "since", "ask", "and",
            "in",
        ];
        while let Some((rest, word)) = title.trim_end().rsplit_once(' ').filter(|_| has_endings) {
            let is_name = |name: &str| {
                name.starts_with(char::is_alphabetic)
                    && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
            };
            match word.split_at_checked(1).unwrap_or_default() {
                _ if rest
                    .rsplit(' ')
                    .next()
                    .is_some_and(|last| LEADS_ON.contains(&last.to_lowercase().as_str())) =>
                {
                    break;
                }
                ("#", tag) if is_name(tag) => self.values.push((Field::Labels, tag.to_lowercase())),
                ("@", name) if is_name(name) => self.kept.push(("assignee", name.to_owned())),
                ("~", time) if is_value(Field::Estimate, time) && time.ends_with(['h', 'm']) => {
                    self.values.push((Field::Estimate, time.to_owned()))
                }
                // A day of work has no agreed length.
                ("~", time)
                    if time.strip_suffix(['d', 'w']).is_some_and(|days| days.parse::<f32>().is_ok()) =>
                {
                    self.kept.push(("estimate", time.to_owned()))
                }
                _ if word.len() == 10 && word.contains('-') && is_value(Field::Due, word) => {
                    self.values.push((Field::Due, word.to_owned()))
                }
                _ => break,
            }
            title = rest;
        }
        title
    }
}

fn is_value(field: Field, written: &str) -> bool {
    field.parse_absolute(written, &TimeZone::UTC).is_ok_and(|items| !items.is_empty())
}

fn number_after(prefix: &str, word: &str) -> Option<u8> {
    word.strip_prefix(prefix)?.parse().ok()
}

/// spec-kit numbers as many priorities as it has stories, and 4 is our last.
fn priority(word: &str) -> Option<(Field, String)> {
    Some((Field::Priority, number_after("P", word)?.min(4).to_string()))
}
