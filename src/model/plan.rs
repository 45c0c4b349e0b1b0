//! A plan: a nested Markdown checklist whose items become tasks.
//!
//! ```text
//! - [ ] Webhooks (type: epic)
//!   - [ ] Test delivery (est: 45m; needs: signing)
//!   - [ ] Add request signing (alias: signing) — est 1h 30m
//!     Indented text is the description.
//! ```

use super::calendar::Calendar;
use super::proof::criteria::TICKS;
use super::task::field::Field;
use super::task::front_matter::Document;
use super::task::id::TaskRef;
use super::time::Span;
use super::{Error, Kind, Result, limits, text};

/// A task to be made.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct PlanItem {
    pub title: String,
    pub description: String,
    pub verify: String,
    pub name: Option<TaskRef>,
    pub fields: Vec<(Field, Vec<String>)>,
    pub is_done: bool,
    /// The item that this one is nested under, by its index.
    pub parent: Option<usize>,
    pub line: Option<usize>,
}

/// Returns the items, and warnings of what was not read as it may have been meant.
pub fn parse(source: &str, calendar: &Calendar) -> Result<(Vec<PlanItem>, Vec<Error>)> {
    limits::check_plan_bytes(source.len())?;
    let body = Document::parse(source).body;
    let skipped = text::lines(&source[..source.len() - body.len()]).count();
    let lines = || text::lines(body).map(|line| line.trim_start_matches(text::BOM).replace('\t', "    "));
    // In a plan with checkboxes, a plain bullet under an item is description.
    let has_boxes = lines().any(|line| bullet(&line).is_some_and(|rest| checkbox(rest).is_some()));
    let mut items: Vec<PlanItem> = Vec::new();
    // The items that the current line may belong to, with their indents.
    let mut open: Vec<(usize, usize)> = Vec::new();
    let (mut in_code_block, mut in_comment) = (false, false);
    let (mut warnings, mut headings) = (Vec::new(), Vec::new());
    for (line, number) in lines().zip(skipped + 1..) {
        let line = line.as_str();
        let content = text::trim(line);
        if in_comment || !in_code_block && content.starts_with("<!--") {
            in_comment = !content.contains("-->");
            continue;
        }
        let indent = line.chars().take_while(|c| c.is_whitespace()).count();
        if !content.is_empty() && !in_code_block {
            open.retain(|(_, margin)| *margin < indent);
        }
        in_code_block ^= content.starts_with("```") || content.starts_with("~~~");
        let entry = bullet(line)
            .filter(|_| !in_code_block)
            .and_then(|rest| checkbox(rest).or((!has_boxes || open.is_empty()).then_some((false, rest))));
        match (entry, open.last()) {
            (Some((is_done, written)), parent) => {
                let mut item = PlanItem {
                    is_done,
                    parent: parent.map(|(index, _)| *index),
                    line: Some(number),
                    ..PlanItem::default()
                };
                item.read_title(written, calendar)
                    .map_err(|error| error.at(format_args!("line {number}")))?;
                warnings.extend(
                    unread_settings(&item.title).map(|error| error.at(format_args!("line {number}"))),
                );
                open.push((items.len(), indent));
                items.push(item);
                limits::check_plan(number, items.len(), open.len())?;
            }
            (None, Some(&(index, margin))) => {
                let text: String = line.chars().skip(indent.min(margin + 2)).collect();
                items[index].description.push_str(&format!("{}\n", text.trim_end()));
            }
            (None, None) if content.starts_with('#') && !in_code_block => headings.push(number),
            (None, None) => {}
        }
    }
    if let Some(first) = headings.first() {
        let cause = format!("line {first}: headings are dropped ({} in all)", headings.len());
        warnings
            .push(Kind::Invalid.because(cause, "`crumbfs import FILE` makes them parents of their tasks"));
    }
    if items.is_empty() {
        return Err(Kind::Invalid
            .because("the plan has no list item", "write one task a line, as in `- [ ] Add signing`"));
    }
    Ok((items, warnings))
}

/// What follows the bullet or the number of a list's item.
pub fn bullet(line: &str) -> Option<&str> {
    let line = text::trim(line);
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if numbered.len() < line.len() {
        numbered.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•'])
    }?;
    (rest.starts_with(char::is_whitespace) || checkbox(rest).is_some()).then(|| rest.trim_start())
}

fn checkbox(item: &str) -> Option<(bool, &str)> {
    let (tick, rest) = item.strip_prefix('[')?.split_once(']')?;
    let tick = tick.trim();
    (tick.chars().count() <= 1 && !rest.starts_with('(')).then(|| (TICKS.contains(&tick), rest.trim_start()))
}

impl PlanItem {
    /// Strips settings, such as `(est: 2h)`, from the end of the line until none is left. Any other brackets
    /// are part of the title.
    fn read_title(&mut self, written: &str, calendar: &Calendar) -> Result<()> {
        // `(due: when it is ready)` is part of the title.
        let is_unparsed = |(field, value): &(Option<Field>, String)| {
            *field == Some(Field::Due) && Field::Due.parse(value, calendar).is_err()
        };
        let mut title = written.trim_end();
        loop {
            let group = title.strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
            let found = group.and_then(|(rest, group)| Some((rest, settings(group)?)));
            let found = found.filter(|(_, settings)| !settings.iter().any(is_unparsed));
            let (rest, settings) = match (found, split_estimate(title)) {
                (Some(found), _) => found,
                (None, Some((rest, estimate))) => (rest, vec![(Some(Field::Estimate), estimate.to_owned())]),
                (None, None) => break,
            };
            for (field, value) in settings {
                match field {
                    Some(field) => self.fields.push((field, field.parse(&value, calendar)?)),
                    None => self.name = Some(TaskRef::parse(&value)?),
                }
            }
            title = rest.trim_end();
        }
        if title.is_empty() {
            return Err(Kind::Invalid.because("the item has no title", "say what the task is"));
        }
        title.clone_into(&mut self.title);
        Ok(())
    }
}

/// `Title — est 2h`, as the roster writes it.
pub fn split_estimate(title: &str) -> Option<(&str, &str)> {
    ["— est ", "– est ", " - est "].iter().find_map(|separator| title.rsplit_once(separator))
}

/// The brackets at the end of a title, if they look like settings and are none.
fn unread_settings(title: &str) -> Option<Error> {
    let (_, group) = title.strip_suffix(')')?.rsplit_once('(')?;
    let mut keys =
        group.split([';', ',']).filter_map(|part| Some(part.split_once(": ")?.0.trim())).peekable();
    keys.peek()?;
    let is_known = |key: &str| Field::from_key(key).is_some() || text::normalize(key) == "alias";
    let cause = match keys.find(|key| !is_known(key)) {
        Some(key) => format!("{} is not a field", text::quote(key)),
        None => format!("{} cannot be read as fields", text::quote(group)),
    };
    let names = text::join(Field::all().map(Field::name), ", ");
    Some(Kind::Invalid.because(
        format!("{cause}, so the whole bracket stays in the title"),
        format!("write (key: value; key: value) with the keys alias, {names}"),
    ))
}

/// `est: 2h; needs: a, b; alias: c`, or a lone `2h`. An alias is returned with `None` as its field.
pub fn settings(group: &str) -> Option<Vec<(Option<Field>, String)>> {
    let mut found: Vec<(Option<Field>, String)> = Vec::new();
    for part in group.split(';').flat_map(|part| part.split(", ")).map(str::trim) {
        let keyed = part
            .split_once(':')
            .or_else(|| part.split_once(' ').filter(|(key, _)| text::normalize(key) == "est"));
        match keyed.map(|(key, value)| (text::normalize(key), Field::from_key(key), value.trim().to_owned()))
        {
            Some((key, _, value)) if key == "alias" => found.push((None, value)),
            Some((_, Some(field), value)) => found.push((Some(field), value)),
            // `(5 minutes)` may well be part of the title, but `(1h 30m)` is an estimate.
            None if found.is_empty()
                && Span::parse(part).is_ok_and(|span| {
                    span.to_string() == part || !part.contains(' ') && part.ends_with(['h', 'm'])
                }) =>
            {
                found.push((Some(Field::Estimate), part.to_owned()));
            }
            Some(_) if part.contains(": ") => return None,
            _ => found.last_mut()?.1.push_str(&format!(", {part}")),
        }
    }
    Some(found)
}
