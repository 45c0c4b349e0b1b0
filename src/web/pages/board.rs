//! A column for each status, under the epics' progress and the filters.

use maud::{Markup, html};

use super::parts::{
    Page, PageContext, empty, filters, is_filtered, or_refusal, presence, progress, status_mark, status_name,
    title,
};
use crate::commands::board::ShowColumns;
use crate::model::graph::standing::DisplayStatus;
use crate::model::task::field::DEFAULT_PRIORITY;
use crate::model::task::id;
use crate::model::time::Span;
use crate::model::{Result, TaskId, text};
use crate::view::board::columns::{COLUMNS, Card, Column, Columns, Limits};

const CARDS: usize = 25;
const PARENTS: usize = 6;
const FILTERS: [(&str, &str); 6] = [
    ("q", "Search"),
    ("label", "Label"),
    ("type", "Type"),
    ("owner", "Owner"),
    ("parent", "Below task"),
    ("priority", "Priority"),
];

pub fn page(context: &PageContext) -> Result<Page> {
    let query = &context.query;
    let limits = Limits {
        cards: COLUMNS.map(|status| query.shown(status.name(), CARDS)),
        parents: query.shown("epics", PARENTS),
        also: query.get("new").and_then(|number| TaskId::from_canonical(&number)),
    };
    let is_filtered = is_filtered(context, &FILTERS);
    let found = context.runner.run(ShowColumns { choice: query.choice(), limits }).map(|found| {
        if found.columns.iter().any(|column| column.total > 0) {
            columns(context, &found)
        } else if is_filtered {
            html! { div.empty { h2 { "No task matches" } p { a href="board" { "Show all tasks" } } } }
        } else {
            empty(
                "No tasks yet",
                "Add one with New task, or start from the plan that you have.",
                "crumbfs import TODO.md",
            )
        }
    });
    let content = html! {
        h1.unseen { "Board" }
        (filters(context, &FILTERS))
        div #found { (or_refusal(found)?) }
    };
    Ok(Page { follows_agents: !is_filtered, ..Page::new("Board", content) })
}

fn columns(context: &PageContext, found: &Columns) -> Markup {
    html! {
        @if !found.parents.is_empty() {
            section #epics aria-label="Epics" {
                ul.epics {
                    @for Card { task, closed_children, children, .. } in &found.parents {
                        li {
                            a href=(context.query.with("parent", task.id)) title=(task.title) {
                                span.name { (title(task)) }
                                (progress(*closed_children, *children, "Closed children"))
                            }
                        }
                    }
                }
                @if found.has_more_parents { (context.more("epics", PARENTS, None)) }
            }
        }
        @if !context.is_read_only {
            p #keys .muted {
                "Drag a card, or focus it and press " kbd { "o" } " open, " kbd { "s" } " start, " kbd { "b" } " block, " kbd { "p" } " pause, "
                kbd { "d" } " done, " kbd { "c" } " cancel, or " kbd { "0" } "–" kbd { "4" } " for its priority. Arrows move between cards."
            }
            div #targets aria-hidden="true" {
                @for priority in 0..=4 { span data-priority=(priority) { "P" (priority) } }
                span data-status="cancelled" { "Cancel" }
            }
        }
        div #columns { @for each in &found.columns { (column(context, each)) } }
    }
}

fn column(context: &PageContext, Column { status, cards, total }: &Column) -> Markup {
    // A task waits because of its needs, so none can be dropped there.
    let target = Some(status.name()).filter(|_| *status != DisplayStatus::Waiting && !context.is_read_only);
    html! {
        section.column.vacant[*total == 0] id=(status.name()) data-status=[target] {
            h2 { (status_mark(*status)) (status_name(*status)) " " span.muted { (total) } }
            ol { @for each in cards { li { (card(context, each)) } } }
            (context.more(status.name(), CARDS, Some(total.saturating_sub(cards.len()))))
        }
    }
}

fn card(context: &PageContext, card: &Card) -> Markup {
    let (task, is_closed) = (&card.task, card.task.status.is_closed());
    let can_change = !context.is_read_only;
    html! {
        a.card.closed[is_closed] id={ "card-" (task.id) } href={ "task?id=" (task.id) } draggable=(can_change)
            data-task=[can_change.then_some(task.id)] data-seen=(task.state_stamp()) data-current=(task.status.name()) aria-describedby=[can_change.then_some("keys")] {
            span.name { (title(task)) }
            @if let Some(holdup) = task.holdup().filter(|_| task.reason.is_some() || task.awaits.is_some()) { span.holdup { (holdup) } }
            @if !card.unmet_needs.is_empty() { span.muted { "needs " (text::shorten(&id::numbers(&card.unmet_needs), 60)) } }
            @if card.children > 0 { (progress(card.closed_children, card.children, "Closed children")) }
            span.chips {
                @if task.display_status == DisplayStatus::Cancelled { span.chip { "cancelled" } }
                @if let Some(alias) = &task.alias { span.muted { (text::shorten(alias, 24)) } }
                @if task.priority != DEFAULT_PRIORITY { span class={ "chip p" (task.priority) } { "P" (task.priority) } }
                @for word in task.kind.iter().filter(|kind| *kind != "task").chain(task.labels.iter().take(3)) { span.chip { (text::one_line(word)) } }
                @if let Some(minutes) = task.estimate_minutes { span.muted { (Span::minutes(minutes)) } }
                @if let Some(due) = task.due.as_ref().filter(|_| !is_closed) {
                    span.chip.p0[card.is_overdue] { (if card.is_overdue { "overdue " } else { "due " }) (due) }
                }
                @if let Some((owner, state)) = task.owner.as_ref().zip(card.presence) { span.owner { (owner) " " (presence(state)) } }
            }
        }
    }
}
