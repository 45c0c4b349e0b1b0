//! What looks like work or order, and was kept only as text. Each kind gets one warning, with how to write it.

use super::lines::{Line, LineKind, after_bullet, label_of};
use super::markers::Markers;
use super::node::OutlineNode;
use super::pattern::{Pattern, is_match, pattern};
use super::stage::{PlanStage, without_stage};
use super::stated::StatedNeeds;
use super::{clauses, order, status};

const AS_TASK: &str = "write each as `- [ ] TITLE`";
const AS_NEED: &str = "write `(depends on ID)` after an item, or `Depends on: ID` below its heading";

static WORK_HEADING: Pattern = pattern!(
    r"(?i)^[^a-z]*(?:(?:next|implementation|remaining|open|action) )?(?:steps|tasks|to-?dos?|items|work|next|backlog)[^a-z]*$"
);
static TASK_TABLE: Pattern = pattern!(r"(?i)\|[ *]*(?:status|done|depends on|dependencies)[ *]*\|");
static ORDER_WORD: Pattern = pattern!(
    r"(?i)depends? on|blocked by|→|-+>|in parallel|\b(?:before|after|blocks|once|until|waits? for)\b"
);
static ITEM_NAME: Pattern = pattern!(r"(?i)\b(?:phase|task|stage)s? \d|\bT\d\d\d");

fn warning(lines: &[usize], what: &str, fix: &str) -> Option<String> {
    let more = if lines.len() > 1 { format!(" ({} in all)", lines.len()) } else { String::new() };
    Some(format!("line {}: {what}{more}; {fix}", lines.iter().min()?))
}

/// `prose` is each line that is no item, in order. `is_one_task` says that the plan has no item at all.
pub fn work(prose: &[&Line], is_one_task: bool) -> Vec<String> {
    let mut lists = Vec::new();
    let mut tables = Vec::new();
    let mut others = Vec::new();
    let mut is_under_work_heading = false;
    for line in prose.iter().filter(|line| !matches!(line.kind, LineKind::Code | LineKind::Hidden)) {
        let bullet = after_bullet(line.text).filter(|_| line.indent == 0);
        let is_stage = (line.is_heading() || is_one_task && line.text.starts_with("**"))
            && PlanStage::of(line.text).is_some();
        if line.is_heading() {
            is_under_work_heading = is_match(&WORK_HEADING, line.heading_text());
        }
        if bullet.is_some() && std::mem::take(&mut is_under_work_heading) {
            lists.push(line.number);
        } else if is_match(&TASK_TABLE, line.text) {
            tables.push(line.number);
        } else if line.opens_task_tag() || is_stage {
            others.push(line.number);
        }
    }
    let found = [
        warning(&lists, "this list may be work, and is kept only as text", AS_TASK),
        warning(
            &tables,
            "a table's rows and statuses are kept only as text",
            "for tasks, write each row as `- [ ] TITLE`",
        ),
        warning(&others, "this step is kept only as text", AS_TASK),
    ];
    found.into_iter().flatten().collect()
}

pub fn bullets<'a>(bullets: impl Iterator<Item = &'a Line<'a>>) -> Option<String> {
    let lines = Vec::from_iter(bullets.filter(|line| !may_state_order(line.text)).map(|line| line.number));
    warning(&lines, "this bullet has no box as other items do, so it is no task", AS_TASK)
}

pub fn loose_bullets(nodes: &[OutlineNode]) -> Option<String> {
    let lines = Vec::from_iter(nodes.iter().filter(|node| node.has_loose_bullets).map(|node| node.line));
    warning(&lines, "this section has plain bullets among its boxes, so it does not close by itself", AS_TASK)
}

/// `lines` are all of the plan's.
pub fn statuses(nodes: &[OutlineNode], lines: &[Line]) -> Option<String> {
    let unstated =
        nodes.iter().filter(|node| node.parent.is_some() && node.status.is_none() && !node.is_ticked());
    let labels = unstated.flat_map(|node| &node.prose).filter_map(|number| lines.get(number - 1));
    let is_unknown = |line: &&Line| {
        line.kind == LineKind::Text
            && status::label_value(line.text).is_some_and(|value| status::of_value(value).is_none())
    };
    let unknown = Vec::from_iter(labels.filter(is_unknown).map(|line| line.number));
    warning(
        &unknown,
        "this status is not known",
        "write done, in progress, pending, blocked, deferred or cancelled",
    )
}

/// `has_order` says that the plan has given some, by its kind or in its words.
pub fn order(
    nodes: &[OutlineNode],
    markers: &[Markers],
    prose: &[&Line],
    stated: &StatedNeeds,
    has_order: bool,
) -> Vec<String> {
    let speaks_of_order = |line: &&&Line| {
        let is_new = line.kind == LineKind::Text && !stated.read_lines.contains(&line.number);
        let is_label = label_of(line.text).is_some_and(|(key, _)| key.contains("order"));
        is_new && (is_label || may_state_order(line.text))
    };
    let mut sentences = Vec::from_iter(prose.iter().filter(speaks_of_order).map(|line| line.number));
    let titled = || nodes.iter().zip(markers);
    let is_unread = |title: &str| {
        clauses::has_unread_clause(title)
            || may_state_order(without_stage(title)) && order::partner_of(title).is_none()
    };
    sentences.extend(titled().filter(|(_, item)| is_unread(&item.title)).map(|(node, _)| node.line));
    let is_second =
        |(node, item): &(&OutlineNode, &Markers)| item.id == "2" || node.list_number.as_deref() == Some("2");
    let numbered =
        Vec::from_iter(titled().filter(is_second).map(|(node, _)| node.line).filter(|_| !has_order));
    let found = [
        warning(&sentences, "this may state an order, and makes no link", AS_NEED),
        warning(
            &numbered,
            "a number alone gives no order, so these items are all ready",
            "for an order, begin each with `Step N:`",
        ),
    ];
    found.into_iter().flatten().collect()
}

fn may_state_order(words: &str) -> bool {
    is_match(&ORDER_WORD, words) && is_match(&ITEM_NAME, words)
}

pub fn needs(stated: &StatedNeeds) -> Option<String> {
    warning(
        &stated.unread_lines,
        "a need here names no item, and makes no link",
        "name an item by its id or its title",
    )
}
