//! The words that state a need, and the list of names that follows them.

use super::pattern::{Pattern, pattern};
use crate::model::text;

pub const NEEDS: &str = "needs|depends on|depend on|requires|blocked by|waits for|after";

/// `. Needs 4.` or ` — depends on 5`, with the list as its group.
static CLAUSE: Pattern = pattern!(
    r"(?i)(?:(?:^|[.;,] +| *[—–] *| -+ )[*_]*(?:{NEEDS})| (?:depends on|blocked by|waits for)):?[*_]*:? +(.+?)[*_]*(?:\.[*_]*(?: +|$)|; *|$)"
);
static SEPARATOR: Pattern = pattern!(r"(?i) *(?:,|;|&|\+| and )(?: *and )? *");
static REMARK: Pattern = pattern!(r" *\([^()]*\)");

/// The names in a list such as `Phase 1 (for its models), T004 and #5`. `None` names nothing.
pub fn names_in(list: &str) -> Vec<String> {
    let list = REMARK.as_ref().map_or(list.into(), |remark| remark.replace_all(list, ""));
    let names = SEPARATOR.iter().flat_map(|separator| separator.split(&list));
    let names = names.map(|name| name.trim_matches([' ', '`', '*', '_', '"', '#', '.', '[', ']']).to_owned());
    names.filter(|name| !["none", "nothing", "na", ""].contains(&text::normalize(name).as_str())).collect()
}

/// Takes each clause out of a title that names only items. Returns the rest, and those names.
pub fn split_clauses(title: &str, is_item: &dyn Fn(&str) -> bool) -> (String, Vec<String>) {
    let mut parts = Vec::new();
    let mut names = Vec::new();
    let mut done = 0;
    for found in CLAUSE.iter().flat_map(|pattern| pattern.captures_iter(title)).take(10) {
        let Some(whole) = found.get(0) else { continue };
        let listed = names_in(&found[1]);
        if !listed.is_empty() && listed.iter().all(|name| is_item(name)) {
            parts.push(&title[done..whole.start()]);
            names.extend(listed);
            done = whole.end();
        }
    }
    parts.push(&title[done..]);
    parts.retain(|part| !part.is_empty());
    (parts.join(". "), names)
}

/// Whether a title still has such a clause, with a number that is no item's.
pub fn has_unread_clause(title: &str) -> bool {
    let mut clauses = CLAUSE.iter().flat_map(|pattern| pattern.captures_iter(title));
    clauses.any(|found| {
        names_in(&found[1]).iter().any(|name| name.chars().all(|c| c.is_ascii_digit() || c == '.'))
    })
}
