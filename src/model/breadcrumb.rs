//! Reading the labels of a breadcrumb, which is free text and is stored as written.

use serde::Serialize;

use super::text;

const LABELS: [&str; 5] = ["done", "now", "next", "build", "subtasks"];

/// Each label's text on one line; empty where the label is missing or says `none`.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Breadcrumb {
    pub done: String,
    pub now: String,
    pub next: String,
    pub build: String,
    pub subtasks: String,
    #[serde(skip)]
    lines: usize,
}

/// What an agent that takes over the task should do first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Recovery {
    Held,
    Finish,
    Start,
    Continue,
}

impl Breadcrumb {
    pub fn parse(bytes: &[u8]) -> Self {
        let source = text::decode(bytes);
        let mut values: [Vec<&str>; 5] = Default::default();
        // The label that the following lines belong to, and whether its text began on the label's own line.
        let mut current: Option<(usize, bool)> = None;
        let mut lines = 0;
        for line in text::lines(&source).filter(|line| !text::trim(line).is_empty()) {
            lines += 1;
            if let Some((label, value)) = labelled(line) {
                values[label] = vec![value];
                current = Some((label, !value.is_empty()));
                continue;
            }
            let continues = |inline: bool| !inline || line.starts_with(char::is_whitespace) || is_item(line);
            // The first line under a bare label is its text, even if it looks like a label itself.
            let is_first = |label: usize| values[label] == [""] && !line.starts_with('#');
            current = current
                .filter(|&(label, inline)| continues(inline) && (is_first(label) || !is_other_label(line)));
            if let Some((label, _)) = current {
                values[label].push(without_bullet(text::trim(line)));
            }
        }
        let [done, now, next, build, subtasks] =
            values.map(|parts| text::join(parts.into_iter().filter(|part| !is_nothing(part)), " · "));
        Self { done, now, next, build, subtasks, lines }
    }

    pub fn recovery(&self) -> Recovery {
        let has_done = !self.done.is_empty();
        // Wrongly advising to finish is the costliest mistake. So a label in the middle of another label's
        // line, as in `DONE: a. Now: b`, also counts as work left.
        let has_more = [&self.done, &self.build]
            .iter()
            .any(|part| ["now:", "next:", "todo:"].iter().any(|label| part.to_lowercase().contains(label)));
        if has_done
            && !has_more
            && self.now.is_empty()
            && self.next.is_empty()
            && !self.has_unfinished_subtask()
        {
            Recovery::Finish
        } else if self.lines == 0 || self.lines == 1 && !has_done {
            Recovery::Start
        } else {
            Recovery::Continue
        }
    }

    fn has_unfinished_subtask(&self) -> bool {
        const TICKS: [&str; 6] = ["✓", "✔", "✅", "☑", "[x]", "[X]"];
        let is_ticked = |item: &str| TICKS.iter().any(|tick| item.starts_with(tick) || item.ends_with(tick));
        // A comma separates only where nothing else does, since a subtask's name may have one.
        let separators: &[char] =
            if self.subtasks.contains(['·', '|', ';']) { &['·', '|', ';'] } else { &[','] };
        self.subtasks.contains(['▸', '☐'])
            || self.subtasks.contains("[ ]")
            || self.subtasks.split(separators).map(str::trim).any(|item| !item.is_empty() && !is_ticked(item))
    }
}

const EMPHASIS: [char; 3] = ['*', '_', '`'];

/// The index of a line's label, and the text after it.
fn labelled(line: &str) -> Option<(usize, &str)> {
    let line = text::trim(line);
    let bare =
        line.trim_start_matches(|c: char| c.is_whitespace() || "#>-+•".contains(c) || EMPHASIS.contains(&c));
    let (word, rest) = bare.split_at(bare.find(|c: char| !c.is_alphabetic()).unwrap_or(bare.len()));
    let word = if ["todo", "remaining"].iter().any(|other| word.eq_ignore_ascii_case(other)) {
        "next"
    } else {
        word
    };
    let label = LABELS.iter().position(|label| word.eq_ignore_ascii_case(label))?;
    // `Next steps`, or `NOW (2/3)`.
    let after_brackets = || rest.trim_start().strip_prefix('(')?.split_once(')').map(|(_, after)| after);
    let steps = [" steps", " step", " up"].iter().find_map(|more| {
        rest.get(..more.len()).filter(|part| part.eq_ignore_ascii_case(more)).map(|_| &rest[more.len()..])
    });
    let rest = steps.or_else(after_brackets).unwrap_or(rest);
    let plain = rest.trim_start_matches(EMPHASIS).trim_start();
    match plain.strip_prefix([':', '：']) {
        // In `**Done:** text` the emphasis closes after the colon.
        Some(value) if !rest.starts_with(EMPHASIS) && line[..line.len() - bare.len()].ends_with(EMPHASIS) => {
            Some((label, text::trim(value.trim_start_matches(EMPHASIS))))
        }
        Some(value) => Some((label, text::trim(value))),
        None => {
            (plain.is_empty() && (line.starts_with('#') || rest.starts_with(EMPHASIS))).then_some((label, ""))
        }
    }
}

/// A heading, or a line such as `FILES: a.rs`.
fn is_other_label(line: &str) -> bool {
    let word = line.split_once(':').map_or("", |(word, _)| word.trim_matches(['-', ' ', '*']));
    line.starts_with("# ") || line.starts_with("##") || word.len() > 2 && word.chars().all(char::is_uppercase)
}

fn is_item(line: &str) -> bool {
    without_bullet(line).len() < line.len()
}

fn without_bullet(line: &str) -> &str {
    ["- ", "* ", "+ ", "• "].iter().find_map(|bullet| line.strip_prefix(bullet)).map_or(line, str::trim_start)
}

fn is_nothing(value: &str) -> bool {
    let word = value.trim_matches(|c: char| "().".contains(c) || EMPHASIS.contains(&c)).to_lowercase();
    matches!(word.as_str(), "" | "none" | "n/a" | "-" | "–" | "—" | "nothing")
}
