//! Finding what a purge must not leave behind: a file's path in a message, and its text in other files.

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;

use crate::model::task::front_matter::Document;
use crate::model::text;

const HIDDEN: &str = "(purged)";
const MAX_FRAGMENTS: usize = 5000;

/// The message without this path, or `None` if it does not mention it. A long message may end inside the path.
pub fn without_path(message: &str, path: &str) -> Option<String> {
    let (mut hidden, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once(path) {
        let is_whole = after.is_empty() || after.starts_with([' ', ';', ',', ':', ')', '/', '`', '\n', '…']);
        hidden.extend([before, if is_whole { HIDDEN } else { path }]);
        rest = after;
    }
    let name_start = path.rfind('/').unwrap_or(0) + 1;
    let starts = path.char_indices().rev().take_while(|(at, _)| *at > name_start).map(|(at, _)| &path[..at]);
    let cut = starts.filter_map(|start| rest.strip_suffix('…')?.strip_suffix(start)).next();
    hidden.extend(cut.map_or([rest, ""], |before| [before, HIDDEN]));
    (hidden != message).then_some(hidden)
}

/// The parts of some texts that could be a secret, and are unlikely to be elsewhere by chance.
#[derive(Default)]
pub struct Fragments(BTreeSet<String>);

impl Fragments {
    /// Its long lines, its only line, and its words that mix letters and digits.
    pub fn add_text(&mut self, bytes: &[u8]) {
        let source = text::decode(bytes);
        let lines = Vec::from_iter(text::lines(text::trim(Document::parse(&source).body)).map(text::trim));
        let is_mixed = |word: &&str| word.contains(char::is_numeric) && word.contains(char::is_alphabetic);
        let words = source.split(|c: char| !c.is_alphanumeric()).filter(is_mixed);
        let long = lines.iter().copied().filter(|line| lines.len() == 1 || line.len() >= 20);
        long.chain(words).for_each(|fragment| self.add(fragment));
    }

    pub fn add(&mut self, fragment: &str) {
        if fragment.len() >= 6 && self.0.len() < MAX_FRAGMENTS {
            self.0.insert(text::shorten(fragment, 100).trim_end_matches('…').to_owned());
        }
    }

    /// A test of whether some bytes hold one of them, in any letter case.
    pub fn finder(&self) -> impl Fn(&[u8]) -> bool + use<> {
        let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(&self.0);
        // Where the search cannot be made, anything may hold one.
        move |bytes| finder.as_ref().map_or(true, |finder| finder.is_match(bytes))
    }
}
