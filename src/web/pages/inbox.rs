//! What waits on a person, each with the means to settle it.

use maud::{Markup, html};

use super::parts::{Page, PageContext, as_seen, empty, exactly, presence, sentence, task_link};
use super::review;
use crate::commands::code::review::{Review, ShowReview};
use crate::commands::code::unlanded::ShowUnlanded;
use crate::model::request::Awaits;
use crate::model::{Result, text};
use crate::view::claim::inbox::{InboxItem, ItemKind};
use crate::view::task::task_line::TaskLine;

const ITEMS: usize = 20;
const UNLANDED: usize = 10;

pub fn page(context: &PageContext) -> Result<Page> {
    let all = &context.inbox.0;
    let shown = context.query.shown("items", ITEMS);
    let content = html! {
        div.narrow.stack {
            header.heading { h1 { "Inbox" } button #alerts type="button" { "Notify me" } }
            div #items .stack { @for item in all.iter().take(shown) { (item_panel(context, item)?) } }
            (context.more("items", ITEMS, Some(all.len().saturating_sub(shown))))
            @if all.is_empty() {
                (empty("Nothing waits on you", "Agents' questions and reviews arrive here, and so do the tasks of agents that have gone. An agent asks like this:",
                    "crumbfs ask 42 'hex or base64?'"))
            }
            (unlanded(context)?)
        }
    };
    Ok(Page::new("Inbox", content))
}

fn unlanded(context: &PageContext) -> Result<Markup> {
    let limit = context.query.shown("unlanded", UNLANDED);
    let found = context.runner.run(ShowUnlanded { settled: &context.settled_work, limit })?;
    Ok(html! {
        @if !found.tasks.is_empty() {
            section #unlanded {
                h2 { "Approved, and not landed" }
                ol.panel.finished {
                    @for each in &found.tasks {
                        li id={ "unlanded-" (each.task.id) } {
                            (task_link(&each.task))
                            span.muted {
                                "on " code { (each.left.place()) }
                                @if let Some(target) = &each.left.not_on { ", not on " code { (target) } }
                                @if let Some(tree) = each.left.tree.as_ref().filter(|_| each.is_uncommitted) {
                                    ". First commit the files in " code { (tree) }
                                }
                            }
                            code.command { (each.left.landing_command(each.task.id)) }
                        }
                    }
                }
                @if found.has_more { (context.more("unlanded", UNLANDED, None)) }
            }
        }
    })
}

/// The task's own page has the same panel.
pub fn item_panel(context: &PageContext, item: &InboxItem) -> Result<Markup> {
    let under_review = item.task.as_ref().filter(|_| item.kind == ItemKind::Review);
    let review = under_review.map(|task| context.runner.run(ShowReview { task: task.id })).transpose()?;
    let name = match (&item.path, &item.task) {
        (None, Some(task)) if is_behind_question(item.kind, task) => format!("{}-review", task.id),
        (None, Some(task)) => task.id.to_string(),
        _ => item.identity().to_string(),
    };
    Ok(html! {
        article.panel.item id={ "item-" (name) } {
            header {
                h2 { (item.heading()) }
                @if let Some(state) = item.asker.and_then(|asker| asker.presence()) { (presence(state)) }
                (context.ago(item.since))
            }
            @if let Some(task) = item.task.as_ref().filter(|_| context.query.page != "task") { (task_link(task)) }
            (message(item))
            @if let Some(review) = &review { (review::card(context, review)) }
            @if !context.is_read_only { (reply_form(item, review.as_ref())) }
            @if let Some(asker) = item.asker { p.outlook.muted { (asker.outlook()) } }
        }
    })
}

fn message(item: &InboxItem) -> Markup {
    html! {
        @match item.kind {
            ItemKind::Question | ItemKind::Review | ItemKind::Blocked => div.said { (exactly(&item.text)) },
            ItemKind::Limited | ItemKind::NotWoken => p { (sentence(&item.text)) ". Fix: " (sentence(&item.fix)) "." },
            ItemKind::FinishedEpic => p { "All its children are closed." },
            ItemKind::GoneHolder => {
                p { (item.text) ". Start an agent there to carry on, or free the task." }
                @if let Some(holdup) = item.task.as_ref().and_then(TaskLine::holdup) {
                    p.holdup { "Once it is free, it is still " (text::one_line(&holdup)) }
                }
            },
            ItemKind::Conflict => { p { (sentence(&item.text)) } p.muted { "Fix: " (sentence(&item.fix)) } },
        }
    }
}

/// A reply would go to the question, and an approval would be refused.
fn is_behind_question(kind: ItemKind, task: &TaskLine) -> bool {
    kind == ItemKind::Review && task.awaits == Some(Awaits::Answer)
}

/// Ctrl-Enter presses the highlighted button. With `data-default`, which one that is depends on whether there is text.
fn reply_form(item: &InboxItem, review: Option<&Review>) -> Markup {
    let kind = item.kind;
    let task = match (kind, &item.task) {
        (ItemKind::Conflict, task) => return conflict_form(task.as_ref()),
        (ItemKind::Limited | ItemKind::NotWoken, _) | (_, None) => return html! {},
        (_, Some(task)) => task,
    };
    if is_behind_question(kind, task) {
        return html! { p.muted { "Answer its question first." } };
    }
    let text_box = |label: &str| {
        html! { textarea name="text" dir="auto" rows="2" aria-label={ (label) " on #" (task.id) } placeholder=(label) required {} }
    };
    html! {
        // Each kind has its own id, so that a form which is in use never stands under another kind's heading.
        form id={ "reply-" (task.id) "-" (<&str>::from(kind)) } data-action data-draft autocomplete="off" {
            (as_seen(task))
            @if let Some(review) = review {
                // A new request has a new id, and so brings its own stamp.
                input type="hidden" id={ "reviewed-" (item.identity()) } name="reviewed" value=(review.stamp) data-renewed;
                (text_box("Your comment"))
                div.buttons {
                    button name="do" value="answer" data-default="with-text" { "Send back" }
                    button name="do" value="done" data-default="without-text" formnovalidate { "Approve" }
                }
            } @else if kind == ItemKind::GoneHolder {
                div.buttons { button name="do" value="free" { "Free the task" } }
            } @else if kind == ItemKind::FinishedEpic {
                div.buttons { button name="do" value="done" { "Close the epic" } }
            } @else {
                (text_box("Your answer"))
                div.buttons { button.primary name="do" value="answer" { "Answer" } }
            }
        }
    }
}

fn conflict_form(task: Option<&TaskLine>) -> Markup {
    html! {
        form.buttons data-action {
            @if let Some(task) = task.filter(|task| !task.archived) { a.button href={ "edit?id=" (task.id) } { "Edit the task" } }
            button name="do" value="dismiss" { "Dismiss all conflicts" }
        }
    }
}
