//! Which lines of a command's output the trail keeps.
//!
//! Output may be anything, such as a password that a script has fetched. So only a line that reads as a result or an
//! error is kept, and none from a command that names a secret.

use super::action::simple_commands;
use super::keeping::{DETAIL_BYTES, keepable_end};
use crate::model::secrets::{self, KnownValues};
use crate::model::text;
use crate::model::work::limits::is_named_like_secret;

const SEARCHED_BYTES: usize = 8 << 10;
const MAX_LINES: usize = 5;
const LINE_BYTES: usize = 200;
/// A word of the line begins with one of these.
const STARTS: &str = "abort applied assert cannot complete conflict denied deployed error exceed exception exit \
    expected fail fatal finished invalid killed migrated missing mismatch panic passed passing refus reject rolled \
    skipped succe timeout unable undefined unexpected warning";
const PHRASES: [&str; 10] = [
    "first bad commit",
    "already exists",
    "can't",
    "could not",
    "does not",
    "no such",
    "not found",
    "not ok",
    "timed out",
    "up to date",
];
/// They print secrets, whatever their arguments.
const PRINTERS: [&str; 7] = ["env", "printenv", "op", "bw", "vault", "sops", "gpg"];

/// The last such lines, masked.
pub fn result_lines(command: &str, output: &str, known: &KnownValues) -> String {
    if output.is_empty() || names_secret(command, known) {
        return String::new();
    }
    let end = keepable_end(output, SEARCHED_BYTES, known);
    let results = Vec::from_iter(
        text::lines(&end)
            .map(str::trim)
            .filter(|line| is_result(line) || measures(command) && has_duration(line)),
    );
    let lines = text::join(weightiest(results).iter().map(|line| text::shorten(line, LINE_BYTES)), "\n");
    text::tail(&lines, DETAIL_BYTES).to_owned()
}

/// Whether a command is run for the figures that it prints, and not for its status.
pub fn measures(command: &str) -> bool {
    words_in(command).iter().any(|word| word.starts_with("bench") || matches!(*word, "hyperfine" | "time"))
}

/// Such as `1.9 s` or `340ms`.
fn has_duration(line: &str) -> bool {
    let after_numbers = line.split(|letter: char| letter.is_ascii_digit()).skip(1);
    after_numbers
        .filter_map(|rest| words_in(rest).first().copied())
        .any(|unit| ["s", "ms", "µs", "us", "ns"].contains(&unit))
}

/// The last line sums up. Of the others, those that say what went wrong come before those that say what went well.
fn weightiest(mut results: Vec<&str>) -> Vec<&str> {
    let tells_of_trouble = |line: &&str| {
        reports_failure(line)
            || points_into_file(line)
            || line.starts_with("CONFLICT")
            || line.ends_with("first bad commit")
    };
    while results.len() > MAX_LINES {
        let others = &results[..results.len() - 1];
        results.remove(others.iter().position(|line| !tells_of_trouble(line)).unwrap_or(0));
    }
    results
}

/// As a compiler's or a linter's `src/app.py:7:5: T201` does. `grep -n` gives no column.
fn points_into_file(line: &str) -> bool {
    let place = line.trim_start_matches("--> ").split(' ').next().unwrap_or_default();
    match place.trim_end_matches(':').split(':').collect::<Vec<_>>()[..] {
        [file, row, column] => file.contains('.') && is_number(row) && is_number(column),
        _ => false,
    }
}

fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// The words of a command that may be paths. After a `cd`, each is given from that folder too.
pub fn paths_in(command: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let mut folder = None;
    for simple in simple_commands(command) {
        let parts =
            simple.words.iter().flat_map(|word| word.split(['\'', '"', '=', '<', '>', '@', ' ', '(', ')']));
        let words = Vec::from_iter(parts.filter(|word| !word.is_empty()));
        for word in &words {
            paths.push((*word).to_owned());
            paths.extend(folder.map(|folder| format!("{folder}/{word}")));
        }
        if let ["cd", target] = words[..] {
            folder = Some(target);
        }
    }
    paths
}

fn names_secret(command: &str, known: &KnownValues) -> bool {
    // So long a command cannot be examined in a hook's time.
    if command.len() > SEARCHED_BYTES || secrets::mask(command, known) != command {
        return true;
    }
    let is_secret = |word: &String| {
        secrets::mentions_secret(word)
            || word.contains("secret")
            || is_named_like_secret(&word.as_str().into())
    };
    let prints_secrets = |words: &[&str]| {
        let is_prefix = words.first() == Some(&"env") && words.len() > 1;
        !is_prefix && words.first().is_some_and(|program| PRINTERS.contains(program))
    };
    paths_in(command).iter().any(is_secret)
        || simple_commands(command).iter().any(|simple| prints_secrets(&simple.words))
}

fn is_result(line: &str) -> bool {
    let line = line.to_lowercase();
    // These say nothing that the other lines and the outcome do not.
    if line.starts_with("hint:") || line == "exit code 1" || line.starts_with("traceback (most") {
        return false;
    }
    let words = words_in(&line);
    let is_result_word = |word: &&str| {
        matches!(*word, "ok" | "pass" | "err")
            || word.ends_with("error")
            || word.ends_with("exception")
            || STARTS.split_whitespace().any(|start| word.starts_with(start))
    };
    let is_progress = |three: &[&str]| is_number(three[0]) && three[1] == "of" && is_number(three[2]);
    words.iter().any(is_result_word)
        || points_into_file(&line)
        || words.windows(3).any(is_progress)
        || PHRASES.iter().any(|phrase| line.contains(phrase))
}

/// Whether such lines speak of a failure, and not only of `0 failed` or `errors: 0`.
pub fn reports_failure(lines: &str) -> bool {
    let lines = lines.to_lowercase();
    let is_bad = |word: &str| {
        word.ends_with("error")
            || ["error", "fail", "fatal", "panic", "traceback"].iter().any(|start| word.starts_with(start))
    };
    lines.split([',', ';', '\n']).any(|clause| {
        let words = words_in(clause);
        let is_none = |word: Option<&&str>| matches!(word, Some(&"0" | &"no" | &"without"));
        let is_counted_as_none =
            |place: usize| is_none(words[..place].last()) || words.get(place + 1) == Some(&"0");
        (0..words.len()).any(|place| is_bad(words[place]) && !is_counted_as_none(place))
    })
}

fn words_in(line: &str) -> Vec<&str> {
    line.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}
