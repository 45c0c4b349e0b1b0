//! Values that follow a secret's name and `=` or `:`, as in a shell, a query, a header, JSON, YAML or code.

use super::looks::{Look, look};
use super::names::{self, Meaning};
use super::parts::{is_in, range_in};

const QUOTES: [char; 3] = ['"', '\'', '`'];
/// In an `Authorization` header, one of these stands before the secret.
const SCHEMES: &str = "apikey basic bearer bot digest key negotiate token";
/// A value longer than this is not searched for further assignments, which keeps the time linear.
const LONGEST_REREAD: usize = 100;

pub struct AssignedValue<'a> {
    pub text: &'a str,
    pub is_quoted: bool,
}

pub fn likely_secrets(text: &str) -> Vec<&str> {
    let mut secrets = Vec::new();
    let mut done = 0;
    for (at, sign) in text.match_indices(['=', ':', '>']) {
        if at < done {
            continue;
        }
        let Some(assignment) = Assignment::read(&text[..at], sign, &text[at + 1..]) else { continue };
        let value = assignment.value;
        let is_secret = look(value) >= assignment.least_look();
        if is_secret {
            secrets.push(value);
        }
        if is_secret || value.len() > LONGEST_REREAD {
            done = range_in(text, value).end;
        }
    }
    secrets
}

struct Assignment<'a> {
    meaning: Meaning,
    value: &'a str,
    form: AssignmentForm,
}

enum AssignmentForm {
    /// `name=value`, or a quoted value.
    Certain,
    /// `name: value` or `name = value`, with no word after it. It may still be a message.
    Field,
    /// The same with more words after it, so it may be the start of a sentence.
    Sentence,
    /// Says where the secret is: `token = read_token()`, `token=self.token` or `--secret=name`.
    Reference,
}

impl<'a> Assignment<'a> {
    /// `None` unless the name may mean a secret.
    fn read(before: &'a str, sign: &str, after: &'a str) -> Option<Self> {
        // Quotes, brackets and Markdown's stars may close the name.
        let named = before.trim_end_matches([' ', '"', '\'', '`', '\\', ']', '*']);
        let (lead, name) = split_off_name(named);
        let meaning = meaning_in_place(lead, name);
        if meaning == Meaning::Harmless || !is_assignment(lead, name, sign, after) {
            return None;
        }
        let is_tight = sign != ":" && !before.ends_with(' ');
        if is_tight && after.starts_with(char::is_whitespace) {
            return None;
        }
        let rest = after.trim_start_matches(['=', '>']).trim_start_matches("**").trim_start();
        if is_in("cookie set-cookie", name) && read_value(rest).text.contains('=') {
            let cookies = rest.trim_start_matches(QUOTES).split(['"', '\'', '\n']).next()?;
            return Some(Self { meaning: Meaning::Token, value: cookies, form: AssignmentForm::Certain });
        }

        let value = read_value(without_scheme(rest));
        let following = rest[range_in(rest, value.text).end..].trim_start_matches(' ');
        // In YAML, the next line may be a field of its own.
        if after.starts_with(['\n', '\r']) && following.starts_with(':') {
            return None;
        }
        let form = if value.is_quoted {
            AssignmentForm::Certain
        } else if is_reference(name, value.text) {
            AssignmentForm::Reference
        } else if is_tight {
            AssignmentForm::Certain
        } else if following.starts_with(char::is_alphanumeric) {
            AssignmentForm::Sentence
        } else {
            AssignmentForm::Field
        };
        Some(Self { meaning, value: value.text, form })
    }

    fn least_look(&self) -> Look {
        match (self.meaning, &self.form) {
            (Meaning::Unclear | Meaning::Harmless, _) => Look::Numbered,
            (_, AssignmentForm::Certain) => Look::Ordinary,
            (_, AssignmentForm::Reference) | (Meaning::Token, AssignmentForm::Sentence) => Look::Opaque,
            (_, AssignmentForm::Field | AssignmentForm::Sentence) => Look::Word,
        }
    }
}

fn is_reference(name: &str, value: &str) -> bool {
    value.contains(['(', '[']) || value.rsplit('.').next() == Some(name) || name == "--secret"
}

fn without_scheme(value: &str) -> &str {
    let scheme = value.trim_start_matches(QUOTES);
    let rest = scheme.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
    match rest.strip_prefix(' ') {
        Some(secret) if is_in(SCHEMES, &scheme[..scheme.len() - rest.len()]) => secret,
        _ => value,
    }
}

/// Splits a text before the name that it ends with.
fn split_off_name(text: &str) -> (&str, &str) {
    let lead = text.trim_end_matches(|letter: char| letter.is_ascii_alphanumeric() || "_.-".contains(letter));
    text.split_at(lead.len())
}

fn is_assignment(lead: &str, name: &str, sign: &str, after: &str) -> bool {
    match sign {
        "=" => !after.starts_with('='),
        // Not `token::parse`, `/etc/passwd: denied`, or a test runner's `PASS: name`.
        ":" => !after.starts_with(':') && !lead.ends_with('/') && name != "PASS",
        // An XML element, and not a stand-in such as `<password>`.
        _ => lead.ends_with('<') && after.split_once('<').is_some_and(|(_, tag)| tag.starts_with('/')),
    }
}

fn meaning_in_place(lead: &str, name: &str) -> Meaning {
    // With `name: DB_PASSWORD` and `value: …`, the name is the value of the field before.
    if is_in("value parametervalue", name) {
        let earlier = lead.rsplit(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let field = earlier.take(12).find(|word| !word.is_empty()).unwrap_or_default();
        return names::meaning(field);
    }
    let (_, previous) = split_off_name(lead.strip_suffix(' ').unwrap_or_default());
    names::meaning_after(previous, name)
}

/// The value that `text` starts with, without its quotes.
pub fn read_value(text: &str) -> AssignedValue<'_> {
    for quote in ["\\\"", "\"", "'", "`"] {
        let Some(inside) = text.strip_prefix(quote) else { continue };
        // In `grep "token=" log`, the quote closes a string.
        if inside.starts_with([' ', ',', ')', ';', '\n']) {
            return AssignedValue { text: &inside[..0], is_quoted: false };
        }
        return AssignedValue { text: &inside[..quoted_length(inside, quote)], is_quoted: true };
    }
    let bare = &text[..bare_length(text)];
    AssignedValue { text: bare.trim_end_matches([',', '.', ':', ')', '}', ']', '\\']), is_quoted: false }
}

fn quoted_length(inside: &str, quote: &str) -> usize {
    for (at, letter) in inside.char_indices() {
        if letter == '\n' || inside[at..].starts_with(quote) && !inside[..at].ends_with('\\') {
            return at;
        }
    }
    inside.len()
}

fn bare_length(text: &str) -> usize {
    for (at, letter) in text.char_indices() {
        let rest = &text[at + letter.len_utf8()..];
        let is_end = match letter {
            // A password may hold these, so they end it only before the next field or command.
            '&' | ',' => {
                let after_name = rest
                    .trim_start_matches(|next: char| next.is_ascii_alphanumeric() || "_.-".contains(next));
                after_name.starts_with('=') || rest.starts_with(['&', ' '])
            }
            '<' => rest.starts_with('/'),
            ';' | '|' | '"' | '\'' | '`' => true,
            _ => letter.is_whitespace(),
        };
        if is_end {
            return at;
        }
    }
    text.len()
}
