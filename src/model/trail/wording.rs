//! What the words of a prompt or a reply suggest. These are guesses from English words, so they only decide what is
//! kept and shown first.

use crate::model::text;

/// A prompt of only these words asks for nothing new.
const ASSENT: &str = "a ahead and at carry continue crumbs do finish from go going good it keep left next now off ok \
    okay on pick please proceed read resume sure task thanks that the up we were where with work y yeah yep yes you your";
/// Words with which a user sets a rule.
const RULES: &str = "always avoid don't must mustn't never only unless without";
/// Words with which a model reports a dead end or a decision.
const FINDINGS: &str = "because can't cannot cause decided didn't doesn't instead isn't revert reverted reverting \
    since temporarily turns undo undoing wasn't won't";
/// How many remarks with a finding outlast the others of their turn.
const MAX_FINDINGS: usize = 3;

/// Whether it only says yes, or to go on.
pub fn is_assent(said: &str) -> bool {
    words_in(said).all(|word| is_among(&word, ASSENT))
}

pub fn sets_rule(said: &str) -> bool {
    let words = Vec::from_iter(words_in(said));
    let is_do_not = |pair: &[String]| is_among(&pair[0], "do") && is_among(&pair[1], "not");
    words.iter().any(|word| is_among(word, RULES)) || words.windows(2).any(is_do_not)
}

/// A prompt as short as "the second one" says little without the turn before it.
pub fn leans_on_last_turn(said: &str) -> bool {
    const SHORT_BYTES: usize = 40;
    said.len() < SHORT_BYTES
}

pub fn has_finding(said: &str) -> bool {
    words_in(said).any(|word| is_among(&word, FINDINGS))
}

/// A question near its end, or a plan.
pub fn calls_for_answer(said: &str) -> bool {
    const END_BYTES: usize = 400;
    text::tail(said, END_BYTES).contains(['?', '？']) || said.contains("<proposed_plan>")
}

/// The places of the remarks of one turn that do not stay, the last first. The `latest` stay, and a few findings.
pub fn needless_remarks(remarks: &[&str], latest: usize) -> Vec<usize> {
    let mut needless = Vec::new();
    let mut findings = 0;
    for place in (0..remarks.len().saturating_sub(latest)).rev() {
        if findings < MAX_FINDINGS && has_finding(remarks[place]) {
            findings += 1;
        } else {
            needless.push(place);
        }
    }
    needless
}

fn words_in(said: &str) -> impl Iterator<Item = String> {
    let words = said.split(|letter: char| !letter.is_alphanumeric() && !"'’".contains(letter));
    words.filter(|word| !word.is_empty()).map(|word| word.replace('’', "'"))
}

fn is_among(word: &str, known: &str) -> bool {
    known.split_whitespace().any(|known| known.eq_ignore_ascii_case(word))
}
