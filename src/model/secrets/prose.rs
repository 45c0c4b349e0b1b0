//! Secrets in sentences, SQL and calls: a word that looks like one, near a word that speaks of one.

use super::assignments::read_value;
use super::looks::{Look, look};
use super::names::{self, Meaning};
use super::parts::{is_in, range_in};

/// For how many words a mention of a secret counts.
const REACH: usize = 10;
/// These speak of logging in, so a password may be near.
const HINTS: &str = "account admin authenticate connect createconnection decrypt encrypt hashpw hashsync httpbasicauth login \
    logon root sign signin ssh sudo unlock user username wifi";
/// Mostly verbs, or a command.
const AMBIGUOUS: &str = "pass pin pwd pat authorization";
const BEING: &str = "is was are s be now still remains";
const CHANGING: &str = "change changed reset rotate rotated set update updated";
const USING: &str = "and enter try type use using with";
/// After these comes the name of an account, a machine or a thing.
const NAMING: &str = "a account an as at branch by for from host in into of on the to user username via";
const PREPOSITIONS: &str = "at for from in of on to";

struct Word<'a> {
    /// What stands between the word before and this one.
    gap: &'a str,
    text: &'a str,
    meaning: Meaning,
}

impl Word<'_> {
    fn is_in(&self, list: &str) -> bool {
        is_in(list, self.text)
    }

    /// Whether only spaces, a colon or opening marks part it from the word before.
    fn continues_clause(&self) -> bool {
        self.gap == "'"
            || self.gap.trim_end_matches(['"', '\'', '`', '*']).chars().all(|mark| " :".contains(mark))
    }

    fn opens_quote(&self) -> bool {
        matches!(self.gap.trim_start_matches(':'), " '" | " \"" | " \\\"" | "('" | "(\"")
    }

    /// Whether it is the second of `me:secret`, `me / secret` or `'me', 'secret'`.
    fn ends_pair(&self) -> bool {
        matches!(self.gap, ":" | "/" | " / " | "', '" | "','" | "\", \"" | "\",\"")
    }
}

pub fn likely_secrets(text: &str) -> Vec<&str> {
    let words = words(text);
    let mut secrets = Vec::new();
    let mut done = 0;
    for (at, word) in words.iter().enumerate() {
        let start = range_in(text, word.text).start;
        if start < done {
            continue;
        }
        let before = &words[at.saturating_sub(REACH)..at];
        let least_look = least_look(before, word, &words[at + 1..]);
        let secret = if least_look == Look::Ordinary {
            read_value(&text[start - 1..]).text
        } else if let Some(last) = passphrase_end(before, &words[at..]) {
            &text[start..range_in(text, last).end]
        } else if look(word.text) >= least_look {
            word.text
        } else {
            continue;
        };
        if look(secret) > Look::StandIn {
            secrets.push(secret);
        }
        done = start + secret.len();
    }
    secrets
}

fn least_look(before: &[Word], word: &Word, after: &[Word]) -> Look {
    let mut least = least_look_before_mention(after);
    for (at, mention) in before.iter().enumerate() {
        let clause = Clause { lead: &before[..at], mention, between: &before[at + 1..], word };
        least = least.min(clause.least_look());
    }
    least
}

/// "… is the password", "put … in DB_PASSWORD".
fn least_look_before_mention(after: &[Word]) -> Look {
    let [link, rest @ ..] = after else { return Look::Unmistakable };
    let mut clause = rest.iter().take(4).take_while(|later| later.continues_clause());
    if link.gap.contains([',', '.', ';', '\n']) || !clause.any(|later| later.meaning.is_secret()) {
        return Look::Unmistakable;
    }
    if link.is_in("as") && rest.iter().take(2).any(|next| next.meaning == Meaning::Password) {
        return Look::Word;
    }
    if link.is_in("as") || link.is_in("is") && rest.first().is_some_and(|next| next.is_in("my our the your"))
    {
        return Look::Opaque;
    }
    if link.is_in("for in into") { Look::Numbered } else { Look::Unmistakable }
}

/// A word that may mention a secret, and a later word that may be that secret.
struct Clause<'a> {
    /// The words before the mention.
    lead: &'a [Word<'a>],
    mention: &'a Word<'a>,
    between: &'a [Word<'a>],
    word: &'a Word<'a>,
}

impl Clause<'_> {
    fn least_look(&self) -> Look {
        if self.gives_login() {
            return Look::Word;
        }
        match self.mention.meaning {
            Meaning::Password => self.least_look_of_password(),
            Meaning::Token => self.least_look_of_token(),
            Meaning::Unclear => self.least_look_after_hint(),
            Meaning::Harmless => Look::Unmistakable,
        }
    }

    fn least_look_of_password(&self) -> Look {
        let is_stated = self.states_value();
        if self.word.opens_quote() && (is_stated || self.between.is_empty()) {
            return Look::Ordinary;
        }
        let is_used = self.is_next() && self.lead.last().is_some_and(|verb| verb.is_in(USING));
        if is_stated || is_used { Look::Word } else { self.least_look_of_token() }
    }

    fn least_look_of_token(&self) -> Look {
        let is_in_near_pair = self.word.ends_pair() && (1..=4).contains(&self.between.len());
        if self.is_next() || self.states_value() || is_in_near_pair || self.is_set_off() {
            return Look::Opaque;
        }
        // "The password for user42" names an account, and `-n team42` is a flag's value.
        let previous = self.previous();
        let is_other_thing =
            self.word.gap == " " && (previous.is_in(NAMING) || previous.text.starts_with('-'));
        if is_other_thing || self.word.gap == "=" { Look::Mixed } else { Look::Numbered }
    }

    fn least_look_after_hint(&self) -> Look {
        let is_pointed_at = self.word.ends_pair()
            || self.previous().is_in("and key login pass pwd sign using with")
            || self.states_value();
        if is_pointed_at { Look::Numbered } else { Look::Mixed }
    }

    /// "Log in as me / …", "credentials: me / …".
    fn gives_login(&self) -> bool {
        self.word.gap == " / "
            && self.mention.is_in("credentials creds log login sign")
            && self.between.len() <= 4
    }

    /// Whether a colon, an arrow or a table's line points at the word.
    fn is_set_off(&self) -> bool {
        matches!(self.word.gap.trim_end_matches(['"', '\'', '`']), ": " | " -> " | " | " | " - ")
            && self.between.len() <= 4
            && self.between.iter().all(Word::continues_clause)
    }

    fn previous(&self) -> &Word<'_> {
        self.between.last().unwrap_or(self.mention)
    }

    fn is_next(&self) -> bool {
        self.between.is_empty() && self.word.continues_clause()
    }

    /// "The password for staging is …", "set the token to …", `IDENTIFIED BY …`.
    fn states_value(&self) -> bool {
        let Some(first) = self.between.first() else { return false };
        if !self.word.continues_clause() || !self.between.iter().all(Word::continues_clause) {
            return false;
        }
        if self.mention.is_in("identified") {
            return self.previous().is_in("by");
        }
        // In "the password field is …", the subject is the field.
        if !first.is_in(BEING) && !first.is_in(PREPOSITIONS) && !first.is_in("has should will") {
            return false;
        }
        if self.previous().is_in("to") {
            return self.lead.iter().chain(self.between).any(|verb| verb.is_in(CHANGING));
        }
        self.previous().is_in(BEING)
    }
}

/// The last word of a passphrase of several words, if one starts `rest`.
fn passphrase_end<'a>(before: &[Word], rest: &[Word<'a>]) -> Option<&'a str> {
    let (first, later) = rest.split_first()?;
    let is_stated = before.last()?.is_in("is") || first.gap.starts_with(':');
    if !is_stated || !before.iter().rev().take(2).any(|word| word.is_in("passphrase phrase mnemonic")) {
        return None;
    }
    let is_unusual = |word: &&Word| word.gap == " " && look(word.text) >= Look::Word;
    let last = later.iter().take_while(is_unusual).last()?;
    // "The passphrase is in Bitwarden" names a place.
    if first.text.len() <= 3 || first.text.ends_with("ed") { None } else { Some(last.text) }
}

fn words(text: &str) -> Vec<Word<'_>> {
    let mut words: Vec<Word> = Vec::new();
    let mut done = 0;
    for piece in text.split(|letter: char| letter.is_whitespace() || "\"'`()[]{}<>,;:=|\\".contains(letter)) {
        let piece = piece.trim_start_matches('*').trim_end_matches(['.', '?', '*']);
        for part in split_pair(piece) {
            if !part.contains(char::is_alphanumeric) {
                continue;
            }
            let range = range_in(text, part);
            let gap = &text[done..range.start];
            let meaning = meaning(words.last(), part, &text[range.end..]);
            words.push(Word { gap, text: part, meaning });
            done = range.end;
        }
    }
    words
}

/// Parts `me/secret`, but leaves a longer path whole.
fn split_pair(piece: &str) -> [&str; 2] {
    match piece.split_once('/') {
        Some((user, rest)) if !user.is_empty() && look(rest) >= Look::Opaque && !rest.contains('/') => {
            [user, rest]
        }
        _ => [piece, ""],
    }
}

fn meaning(previous: Option<&Word>, word: &str, following: &str) -> Meaning {
    let goes_on_with = |starts: &[&str]| starts.iter().any(|start| following.starts_with(start));
    if is_in("identified", word) && goes_on_with(&[" BY", " WITH", " by '"]) {
        return Meaning::Password;
    }
    let method = word.rsplit('.').next().unwrap_or(word);
    if is_in(HINTS, method) || is_in("log logged", word) && goes_on_with(&[" in", " on"]) {
        return Meaning::Unclear;
    }
    if is_in(AMBIGUOUS, word) && !goes_on_with(&[" is ", " was "]) && word != "PIN" {
        return Meaning::Unclear;
    }
    let meaning = names::meaning_after(previous.map_or("", |previous| previous.text), word);
    // Flags have rules of their own, and a path only mentions a secret.
    let is_flag_or_path = word.starts_with('-') || word.contains('/');
    if meaning.is_secret() && is_flag_or_path { Meaning::Unclear } else { meaning }
}
