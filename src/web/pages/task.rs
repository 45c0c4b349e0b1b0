//! One task: its definition, its breadcrumb, its notes, its links and its history.

use maud::{Markup, html};

use super::inbox::item_panel;
use super::parts::{
    Page, PageContext, as_seen, exactly, facts, progress, sentence, status_mark, status_name, task_link,
    title,
};
use super::work;
use crate::commands::board::{ShowTaskInFull, TaskInFull};
use crate::model::task::state::Status;
use crate::model::time::Span;
use crate::model::{Result, text};
use crate::view::claim::inbox::{InboxItem, ItemKind};
use crate::view::history::task_changes::{Difference, TaskChange};
use crate::view::history::work_record::WorkRecord;
use crate::view::task::summary::Summary;
use crate::view::task::task_line::TaskLine;
use crate::web::markdown;

const CHANGES: usize = 10;
const NOTES: usize = 30;
const NOTE_BYTES: usize = 200_000;
const LINKS: usize = 30;
const BREADCRUMB_BYTES: usize = 20_000;
const STATUSES: [(Status, &str); 6] = [
    (Status::Open, "Open"),
    (Status::InProgress, "In progress"),
    (Status::Blocked, "Blocked"),
    (Status::Paused, "Paused"),
    (Status::Done, "Done"),
    (Status::Cancelled, "Cancelled"),
];

pub fn page(context: &PageContext) -> Result<Page> {
    let TaskInFull { summary, source, history } = context
        .runner
        .run(ShowTaskInFull { task: context.task()?, changes: context.query.shown("changes", CHANGES) })?;
    let task = &summary.task;
    let can_edit = !context.is_read_only && !task.archived;
    let is_its = |item: &&InboxItem| item.task.as_ref().is_some_and(|other| other.id == task.id);
    let waiting = context.inbox.0.iter().filter(is_its).filter(|item| item.kind != ItemKind::Conflict);
    let description = markdown::description(&source, Some(can_edit));
    let last_breadcrumb = summary.record.as_ref().and_then(|record| record.last_breadcrumb.as_ref());
    let content = html! {
        div.narrow {
            header.heading {
                h1 { (title(task)) }
                @if can_edit { a.button href={ "edit?id=" (task.id) } { "Edit" } }
            }
            p.state {
                (status_mark(task.display_status)) strong { (status_name(task.display_status)) }
                @if task.archived { span.chip { "archived" } }
                @if let Some(reason) = task.reason.as_ref().filter(|_| task.awaits.is_none()) { span { (reason) } }
                @if let Some(left) = summary.record.as_ref().and_then(WorkRecord::unlanded) {
                    span.chip.p1 { "not landed" } code.command { (left.landing_command(task.id)) }
                }
            }
            div.task-page {
                div #controls .stack { @if !context.is_read_only { (controls(task)) } }
                div #story .stack {
                    @for item in waiting { (item_panel(context, item)?) }
                    section #definition .panel.prose data-task=(task.id) aria-label="Definition" {
                        @if description.0.is_empty() { p.muted { "It has no description." } } @else { (description) }
                    }
                    @if let Some(breadcrumb) = summary.progress.as_ref().or(last_breadcrumb) {
                        section #breadcrumb {
                            h2 { (if summary.progress.is_some() { "Breadcrumb" } else { "Last breadcrumb" }) }
                            pre.panel { (text::shorten(breadcrumb, BREADCRUMB_BYTES)) }
                        }
                    }
                    (notes(context, &summary, can_edit))
                    (work::section(context, task.id))
                }
                div #details .stack {
                    (details(context, &summary))
                    (links(context, &summary))
                }
                section #history {
                    h2 { "History" }
                    ol.history { @for change in &history.changes { (history_entry(context, change)) } }
                    (context.more("changes", CHANGES, Some(history.total - history.changes.len())))
                }
            }
        }
    };
    Ok(Page::new(format!("#{} {}", task.id, text::one_line(&task.title)), content))
}

fn controls(task: &TaskLine) -> Markup {
    html! {
        form #status data-action {
            (as_seen(task))
            fieldset.choices {
                legend { "Status" }
                @for (status, label) in STATUSES.into_iter().filter(|(status, _)| !task.archived || *status == Status::Open) {
                    // Setting the same status again would drop its reason, or a question.
                    button type=(if task.status == status { "button" } else { "submit" }) name="do" value=(status.name()) aria-pressed=(task.status == status) { (label) }
                }
            }
        }
        @if !task.archived {
            form #priority data-action {
                input type="hidden" name="do" value="priority";
                input type="hidden" name="task" value=(task.id);
                fieldset.choices {
                    legend { "Priority" }
                    @for priority in 0..=4 {
                        button name="priority" value=(priority) aria-pressed=(task.priority == priority) { "P" (priority) }
                    }
                }
            }
        }
    }
}

fn details(context: &PageContext, summary: &Summary) -> Markup {
    let task = &summary.task;
    let own = [
        ("owner", summary.claim.as_ref().map(|claim| claim.described.clone())),
        ("alias", task.alias.clone()),
        ("priority", context.is_read_only.then(|| format!("P{}", task.priority))),
        ("estimate", task.estimate_minutes.map(|minutes| Span::minutes(minutes).to_string())),
        ("type", task.kind.clone()),
        ("labels", Some(task.labels.join(", "))),
        ("defer until", task.defer_until.map(|until| until.local(context.zone()))),
        ("due", task.due.clone()),
        ("keys", Some(summary.key_names())),
    ];
    // A review's card has the test, as git has found it.
    let proof = summary
        .proof_facts()
        .into_iter()
        .filter(|(label, _)| summary.review.is_none() || *label == "criteria");
    let known = own.into_iter().chain(proof).filter_map(|(label, value)| Some((label, value?)));
    html! {
        section #facts aria-label="Details" {
            (facts(known.chain(summary.record.iter().flat_map(|record| record.facts(context.zone())))))
            @if let Some(problem) = &summary.last_error {
                p.muted { "Last error, " (context.ago(problem.at)) ": " (sentence(&problem.cause)) "; " (sentence(&problem.fix)) }
            }
        }
    }
}

fn links(context: &PageContext, summary: &Summary) -> Markup {
    let list = |key: &str, tasks: &[TaskLine]| {
        let shown = context.query.shown(key, LINKS);
        html! {
            ul.links { @for task in tasks.iter().take(shown) { li { (task_link(task)) } } }
            (context.more(key, LINKS, Some(tasks.len().saturating_sub(shown))))
        }
    };
    html! {
        @for relation in &summary.links {
            @let key = relation.kind.replace(' ', "-");
            section id={ "links-" (key) } { h2.label { (relation.kind) } (list(&key, &relation.tasks.0)) }
        }
        @if !summary.task.status.is_closed() && !summary.links.is_empty() {
            p { a href={ "graph?focus=" (summary.task.id) } { "Its place in the graph" } }
        }
        @if let Some(children) = summary.children.as_ref().map(|children| &children.tasks.0) {
            section #children {
                h2.label { "children" }
                (progress(children.iter().filter(|child| child.status.is_closed()).count(), children.len(), "Closed children"))
                (list("children", children))
                p { a href={ "board?parent=" (summary.task.id) } { "On the board" } " · " a href={ "graph?parent=" (summary.task.id) } { "As a graph" } }
            }
        }
    }
}

fn notes(context: &PageContext, summary: &Summary, can_edit: bool) -> Markup {
    let (all, id) = (&summary.note_entries.notes, summary.task.id);
    let earlier = all.len().saturating_sub(context.query.shown("notes", NOTES));
    html! {
        section #notes hidden[all.is_empty() && !can_edit] {
            h2 { "Notes" }
            (context.more("notes", NOTES, Some(earlier)))
            ol.notes {
                @for (place, note) in all.iter().enumerate().skip(earlier) {
                    li id={ "notes-" (place) } {
                        p { strong { (note.author) } " " (context.ago(note.at)) }
                        (exactly(&text::shorten(text::trim(note.unsigned_text()), NOTE_BYTES)))
                    }
                }
            }
            @if can_edit {
                form id={ "note-" (id) } data-action data-draft autocomplete="off" {
                    input type="hidden" name="task" value=(id);
                    textarea name="text" dir="auto" rows="2" aria-label="A new note" placeholder="Add a note. Its holder is told." required {}
                    div.buttons { button name="do" value="note" { "Add note" } }
                }
            }
        }
    }
}

fn history_entry(
    context: &PageContext,
    TaskChange { commit, files, reaches_further }: &TaskChange,
) -> Markup {
    let question = format!(
        "Change {} did more than alter this task. Undo all of it?\n\n{} {}",
        commit.seq, commit.verb, commit.subject
    );
    html! {
        li id={ "change-" (commit.seq) } {
            details {
                summary { span { strong { (commit.actor) } " " (commit.verb) " " (commit.subject) } (context.ago(commit.at)) }
                @for file in files { (difference(file)) }
                @if files.is_empty() { p.muted { "No text of this task differs." } }
                @if !context.is_read_only {
                    form data-action data-confirm=[reaches_further.then_some(question)] {
                        input type="hidden" name="change" value=(commit.seq);
                        button name="do" value="undo" { "Undo change " (commit.seq) }
                    }
                }
            }
        }
    }
}

fn difference(Difference { file, lines, lines_left_out }: &Difference) -> Markup {
    html! {
        figure.diff {
            figcaption { (file) }
            pre {
                @for (sign, line) in lines {
                    @match sign {
                        '+' => ins { "+ " (line) "\n" },
                        '-' => del { "- " (line) "\n" },
                        _ => span { "  " (line) "\n" },
                    }
                }
                @if *lines_left_out > 0 { span.muted { "… and " (text::count(*lines_left_out, "more line")) } }
            }
        }
    }
}
