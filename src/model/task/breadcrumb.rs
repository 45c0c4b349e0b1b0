//! Reading the labels of a breadcrumb, which is free text and is stored as written.

use serde::Serialize;
use strum::IntoStaticStr;

use crate::model::text;

const LABELS: [&str; 5] = ["done", "now", "next", "build", "subtasks"];

/// Each label's text on one line; empty where the label is missing or says `none`.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Breadcrumb {
    pub done: String,
    pub now: String,
    pub next: String,
    pub build: String,
    pub subtasks: String,
    /// Whether it says anything more than that work is starting.
    #[serde(skip)]
    has_content: bool,
}

/// What an agent that takes over the task should do first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Recovery {
    Held,
    Wait,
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
        for line in text::lines(&source).filter(|line| !text::trim(line).is_empty()) {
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
        let mut lines = text::lines(text::trim(&source));
        let has_content = lines.next().is_some_and(|first| lines.next().is_some() || !only_starts(first));
        Self { done, now, next, build, subtasks, has_content }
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
            && !self.is_build_failing()
            && self.now.is_empty()
            && self.next.is_empty()
            && !self.has_unfinished_subtask()
        {
            Recovery::Finish
        } else if !self.has_content {
            Recovery::Start
        } else {
            Recovery::Continue
        }
    }

    /// Whether `BUILD` has a word for failure that is not denied or counted as zero, or denies a success.
    pub fn is_build_failing(&self) -> bool {
        const FAILURES: [&str; 9] =
            ["fail", "error", "broke", "crash", "panic", "timeout", "timed", "hang", "regress"];
        const SUCCESSES: [&str; 6] = ["pass", "compil", "build", "green", "work", "ok"];
        let build = self.build.to_lowercase().replace("n't", " not").replace("n’t", " not");
        let is_failing = |clause: &str| {
            let words: Vec<&str> = clause
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|word| !word.is_empty())
                .collect();
            let starts = |word: &str, stems: &[&str]| {
                !word.contains('_') && stems.iter().any(|stem| word.starts_with(stem))
            };
            (0..words.len()).any(|at| {
                let is_denied = words[at.saturating_sub(2)..at]
                    .iter()
                    .any(|word| ["no", "not", "0", "zero", "without", "fixed"].contains(word));
                let is_failure = words[at] == "red" || starts(words[at], &FAILURES);
                let is_not = words[at.saturating_sub(2)..at].contains(&"not");
                is_failure && !is_denied && words.get(at + 1) != Some(&"0")
                    || is_not && starts(words[at], &SUCCESSES)
            })
        };
        let is_partial = |word: &str| {
            let counts = word
                .split_once('/')
                .and_then(|(passed, all)| passed.parse::<u32>().ok().zip(all.parse().ok()));
            counts.is_some_and(|(passed, all)| passed < all)
        };
        build.contains(['✗', '✘', '❌'])
            || build.split([',', ';', '.', '·']).any(is_failing)
            || build.split([' ', ',', '(', ')']).any(is_partial)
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

/// Whether a line, with or without its label, says only that work is starting or was picked up.
fn only_starts(line: &str) -> bool {
    const WORDS: &str = "about began begin beginning claimed claiming get getting i it just next now on picked picking \
        queue start started starting taken taking task the this to took up work from am will have in progress wip";
    let value = labelled(line).map_or(line, |(_, value)| value).to_lowercase();
    // What follows says who picked it up.
    let said = value
        .rsplit_once(" by ")
        .filter(|(_, who)| !who.contains(' '))
        .map_or(value.as_str(), |(said, _)| said);
    let mut words = said.split(|c: char| !c.is_alphabetic());
    is_nothing(&value) || words.all(|word| word.is_empty() || WORDS.split(' ').any(|known| known == word))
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
