//! What waits on a person, each with the means to settle it.

use maud::{Markup, html};

use super::parts::{Page, PageContext, as_seen, empty, facts, sentence, task_link};
use crate::commands::board::{ShowTaskInFull, TaskInFull};
use crate::model::proof::criteria;
use crate::model::request::Awaits;
use crate::model::{Result, text};
use crate::view::claim::inbox::{InboxItem, ItemKind};
use crate::view::code::review::ReviewCard;
use crate::view::task::task_line::TaskLine;
use crate::web::markdown;

const ITEMS: usize = 20;

pub fn page(context: &PageContext) -> Result<Page> {
    let (all, shown) = (&context.inbox.0, context.query.shown("items", ITEMS));
    let items: Vec<Markup> =
        all.iter().take(shown).map(|item| item_panel(context, item)).collect::<Result<_>>()?;
    let content = html! {
        div.narrow {
            h1 { "Inbox" }
            div #items .stack { @for item in items { (item) } }
            (context.more("items", ITEMS, Some(all.len().saturating_sub(shown))))
            @if all.is_empty() {
                (empty("Nothing waits on you", "Agents' questions and reviews arrive here, and so do the tasks of agents that have gone. An agent asks like this:",
                    "crumbfs ask 42 'hex or base64?'"))
            }
        }
    };
    Ok(Page::new("Inbox", content))
}

fn item_panel(context: &PageContext, item: &InboxItem) -> Result<Markup> {
    let under_review = item.task.as_ref().filter(|_| item.kind == ItemKind::Review);
    let work = under_review
        .map(|task| context.runner.run(ShowTaskInFull { task: task.id.to_string(), changes: 0 }))
        .transpose()?;
    let name = match (&item.path, &item.task) {
        (None, Some(task)) if is_behind_question(item.kind, task) => format!("{}-review", task.id),
        (None, Some(task)) => task.id.to_string(),
        _ => format!("{}-{}", text::fingerprint(item.heading().bytes()), item.since.0),
    };
    Ok(html! {
        article.panel.item.with-proof[work.is_some()] id={ "item-" (name) } {
            div {
                header { h2 { (item.heading()) } (context.ago(item.since)) }
                @if let Some(task) = &item.task { (task_link(task)) }
                @match item.kind {
                    ItemKind::Question | ItemKind::Review => div.prose.said { (markdown::note(&item.text)) },
                    ItemKind::Blocked => p.said { (item.text) },
                    ItemKind::Limited | ItemKind::NotWoken => p { (sentence(&item.text)) " " (sentence(&item.fix)) },
                    ItemKind::FinishedEpic => p { "All its children are closed." },
                    ItemKind::GoneHolder => p { (item.text) ". Start an agent there to carry on, or free the task." },
                    ItemKind::Conflict => { p { (sentence(&item.text)) } p.muted { "Fix: " (sentence(&item.fix)) } },
                }
                @if !context.is_read_only { (reply_form(item.kind, item.task.as_ref())) }
            }
            @if let Some(work) = &work { (proof(work)) }
        }
    })
}

/// A reply would go to the question, and an approval would be refused.
fn is_behind_question(kind: ItemKind, task: &TaskLine) -> bool {
    kind == ItemKind::Review && task.awaits == Some(Awaits::Answer)
}

/// The task's page has the same form.
pub fn reply_form(kind: ItemKind, task: Option<&TaskLine>) -> Markup {
    if matches!(kind, ItemKind::Limited | ItemKind::NotWoken) {
        return html! {};
    }
    let Some(task) = task.filter(|_| kind != ItemKind::Conflict) else {
        return html! {
            form.buttons data-action {
                @if let Some(task) = task.filter(|task| !task.archived) { a.button href={ "edit?id=" (task.id) } { "Edit the task" } }
                button name="do" value="dismiss" { "Dismiss all conflicts" }
            }
        };
    };
    if is_behind_question(kind, task) {
        return html! { p.muted { "Answer its question first." } };
    }
    let text_box = |label: &str, is_required: bool| {
        html! { textarea name="text" dir="auto" rows="2" aria-label={ (label) " on #" (task.id) } placeholder=(label) required[is_required] {} }
    };
    html! {
        // Each kind has its own id, so that a form which is in use never stands under another kind's heading.
        form id={ "reply-" (task.id) "-" (<&str>::from(kind)) } data-action data-draft {
            (as_seen(task))
            @match kind {
                ItemKind::Question | ItemKind::Blocked => {
                    (text_box("Your answer", true))
                    div.buttons { button.primary name="do" value="answer" { "Answer" } }
                },
                ItemKind::Review => {
                    (text_box("Your comment", true))
                    div.buttons {
                        button name="do" value="answer" { "Send back" }
                        button.primary name="do" value="done" formnovalidate { "Approve" }
                    }
                },
                ItemKind::GoneHolder => div.buttons { button name="do" value="free" { "Free the task" } },
                ItemKind::Limited | ItemKind::NotWoken | ItemKind::Conflict => {},
                ItemKind::FinishedEpic => div.buttons { button name="do" value="done" { "Close the epic" } },
            }
        }
    }
}

fn proof(TaskInFull { summary, source, .. }: &TaskInFull) -> Markup {
    let (criteria, commits) =
        (criteria::parse(source), summary.record.as_ref().and_then(|record| record.commits.as_ref()));
    let verify = summary.proof_facts().into_iter().filter(|(label, _)| label.starts_with("verify"));
    html! {
        div.proof {
            h3 { "Criteria" }
            ul.criteria {
                @for criterion in &criteria {
                    li { label { input type="checkbox" checked[criterion.ticked] disabled; " " (criterion.text) } }
                }
            }
            @if criteria.is_empty() { p.muted { "It has none." } }
            h3 { "Proof" }
            (facts(verify.filter_map(|(label, value)| Some((label, value?)))))
            @if summary.verify.is_none() { p.muted { "It has no verify command." } }
            (facts(summary.review.iter().flat_map(ReviewCard::facts)))
            h3 { "Commits" @if let Some(branch) = summary.record.as_ref().and_then(|record| record.branch.as_ref()) { " on " code { (branch) } } }
            @match commits {
                None => p.muted { "git did not answer." },
                Some(commits) if commits.is_empty() => p.muted { "None was found." },
                Some(commits) => ul.commits { @for commit in commits { li { code { (commit) } } } },
            }
        }
    }
}
