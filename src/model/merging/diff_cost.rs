//! Telling whether two texts can be compared quickly. A merge holds the write lock, and comparing two long texts
//! that share many lines in another order takes minutes.
//!
//! The bound counts steps and not time, so that every replica makes the same merge.

use std::collections::HashMap;

const MAX_STEPS: usize = 10_000_000;
const MAX_LINES: usize = 1_000_000;

pub fn is_quick_to_diff(old: &[&str], new: &[&str]) -> bool {
    if old.len().saturating_mul(new.len()) <= 10_000 {
        return true;
    }
    if old.len() + new.len() > MAX_LINES {
        return false;
    }
    let (old, new) = shared_lines(old, new);
    ends_in_time(&old, &new)
}

/// The lines that both have, as numbers. A diff sets the others aside at no cost.
fn shared_lines(old: &[&str], new: &[&str]) -> (Vec<usize>, Vec<usize>) {
    let numbers: HashMap<&str, usize> = old.iter().copied().zip(0..).collect();
    let of_new = Vec::from_iter(new.iter().filter_map(|line| numbers.get(line).copied()));
    let mut is_shared = vec![false; old.len()];
    for number in &of_new {
        is_shared[*number] = true;
    }
    let of_old = old.iter().filter_map(|line| numbers.get(line).copied()).filter(|number| is_shared[*number]);
    (of_old.collect(), of_new)
}

/// Myers' search for the shortest edit, which gives up after [`MAX_STEPS`].
fn ends_in_time(old: &[usize], new: &[usize]) -> bool {
    let mut steps = 0;
    // With a given number of edits, of which `deletions` delete a line, how far into `old` they can get.
    let mut reached: Vec<usize> = Vec::new();
    while steps < MAX_STEPS {
        let edits = reached.len();
        let mut further = Vec::with_capacity(edits + 1);
        for deletions in 0..=edits {
            let after_insertion = reached.get(deletions).copied();
            let after_deletion = deletions.checked_sub(1).map(|fewer| reached[fewer] + 1);
            let in_old = after_insertion.max(after_deletion).unwrap_or(0);
            let in_new = in_old + edits - 2 * deletions;
            let pairs = old.iter().skip(in_old).zip(new.iter().skip(in_new));
            let equal = pairs.take_while(|(one, other)| one == other).count();
            if in_old + equal >= old.len() && in_new + equal >= new.len() {
                return true;
            }
            steps += 1 + equal;
            further.push(in_old + equal);
        }
        reached = further;
    }
    false
}
