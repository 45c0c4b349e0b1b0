//! Printing. Colour and escaping are for terminals; a pipe gets the bytes, and may close early.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use crate::model::graph::standing::DisplayStatus;
use crate::model::{Error, Kind, Result, text};
use crate::platform::programs;

pub struct Output {
    pub json: bool,
    pub is_terminal: bool,
    colour: bool,
    /// Whether the program ends when its reader does.
    ends_with_reader: bool,
    /// Where it all goes instead, for a command that the mount runs.
    captured: Option<Mutex<Printed>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Printed {
    pub output: Vec<u8>,
    notes: Vec<String>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let is_terminal = io::stdout().is_terminal();
        let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let takes_escapes = is_terminal && programs::enable_escape_sequences();
        Self { json, is_terminal, colour: takes_escapes && !is_plain, ends_with_reader: true, captured: None }
    }

    /// For work that matters more than its report.
    pub fn outlasting_reader(json: bool) -> Self {
        Self { ends_with_reader: false, ..Self::new(json) }
    }

    pub fn captured(json: bool) -> Self {
        Self {
            json,
            is_terminal: false,
            colour: false,
            ends_with_reader: true,
            captured: Some(Mutex::default()),
        }
    }

    pub fn into_printed(self) -> Printed {
        self.captured.map(Mutex::into_inner).unwrap_or_default()
    }

    pub fn replay(&self, printed: &Printed) -> Result<()> {
        printed.notes.iter().for_each(|note| self.note(note));
        if self.json { self.raw(&printed.output) } else { self.bytes(&printed.output) }
    }

    /// A view, as text or as JSON.
    pub fn view(&self, view: &(impl Serialize + Display)) -> Result<()> {
        self.either(view, view)
    }

    pub fn either(&self, json: &impl Serialize, plain: impl Display) -> Result<()> {
        if !self.json {
            return self.bytes(text::ended(&plain.to_string()).as_bytes());
        }
        let json = serde_json::to_string(json)
            .map_err(|error| Kind::Unavailable.because(error.to_string(), "please report it"))?;
        // JSON escapes most control characters, but not all that a terminal acts on.
        let escape = |c: char| match text::is_unsafe(c) {
            true => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
            false => c.to_string(),
        };
        let json = if json.contains(text::is_unsafe) { json.chars().map(escape).collect() } else { json };
        self.raw((json + "\n").as_bytes())
    }

    /// One item a line, or a JSON array.
    pub fn list<T: Serialize + Display>(&self, items: &[T]) -> Result<()> {
        self.either(&items, text::join(items, "\n"))
    }

    /// Files' content, or with `--json` the result that holds it.
    pub fn content<'a>(
        &self,
        json: &impl Serialize,
        parts: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<()> {
        if self.json { self.either(json, "") } else { self.bytes(&Vec::from_iter(parts).concat()) }
    }

    /// Users' bytes: exact into a pipe, and made harmless for a terminal.
    pub fn bytes(&self, bytes: &[u8]) -> Result<()> {
        if !self.is_terminal {
            return self.raw(bytes);
        }
        let shown = text::printable(&String::from_utf8_lossy(bytes));
        self.raw(if self.colour { colour_glyphs(shown) } else { shown }.as_bytes())
    }

    pub fn raw(&self, bytes: &[u8]) -> Result<()> {
        if let Some(captured) = &self.captured {
            captured.lock().output.extend(bytes);
            return Ok(());
        }
        let mut stdout = io::stdout().lock();
        match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            // The reader has all that it wants, as with `| head`.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe && self.ends_with_reader => {
                std::process::exit(0)
            }
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            other => other.map_err(|error| Error::io("write the output", &error)),
        }
    }

    /// A remark for a person, apart from the result.
    pub fn note(&self, remark: impl Display) {
        match &self.captured {
            Some(captured) => captured.lock().notes.push(remark.to_string()),
            None => drop(writeln!(io::stderr(), "{}", text::printable(&remark.to_string()))),
        }
    }

    /// Whether someone is at a terminal to answer a question.
    pub fn has_person(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal() && !self.json
    }

    /// Asks, and takes anything but a yes for a no.
    pub fn confirms(&self, question: &str) -> bool {
        let _ = write!(io::stderr(), "{} [y/N] ", text::printable(question));
        let answer = io::stdin().lines().next().and_then(io::Result::ok).unwrap_or_default();
        matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
    }

    /// On a terminal, one line below a list that says what its glyphs mean. The list's own format stays as it is.
    pub fn explain_glyphs(&self, shown: &str) {
        if !self.is_terminal || self.json {
            return;
        }
        let used = DisplayStatus::iter().filter(|status| shown.contains(&format!("» {}", status.glyph())));
        let meaning = |status: DisplayStatus| match status {
            DisplayStatus::Waiting => "waits for a task".to_owned(),
            other => other.name().replace('-', " "),
        };
        let legend = text::join(used.map(|status| format!("{} {}", status.glyph(), meaning(status))), "   ");
        if !legend.is_empty() {
            self.note(format_args!("\n{legend}"));
        }
    }

    pub fn error(&self, error: &Error) {
        self.explain("error", "crumbfs:", error);
    }

    pub fn warnings(&self, warnings: &[Error]) {
        warnings.iter().for_each(|warning| self.explain("warning", "crumbfs: warning:", warning));
    }

    fn explain(&self, json_key: &str, prefix: &str, error: &Error) {
        match self.json {
            true => self.note(serde_json::json!({ json_key: error })),
            false => self.note(format_args!(
                "{prefix} {}\n  fix: {}",
                text::one_line(&error.cause),
                text::one_line(&error.fix)
            )),
        }
    }
}

fn colour_glyphs(shown: String) -> String {
    DisplayStatus::iter().fold(shown, |shown, status| {
        let colour = match status {
            DisplayStatus::Open => 36,
            DisplayStatus::InProgress => 33,
            DisplayStatus::Waiting | DisplayStatus::Blocked => 31,
            DisplayStatus::Done => 32,
            DisplayStatus::Paused | DisplayStatus::Cancelled => 90,
        };
        let glyph = status.glyph();
        shown.replace(&format!("» {glyph}"), &format!("» \x1b[{colour}m{glyph}\x1b[0m"))
    })
}
