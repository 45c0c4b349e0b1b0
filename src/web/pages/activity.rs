//! What was finished, day by day.

use maud::{Markup, html};

use super::parts::{Page, PageContext, empty, filters, is_filtered, or_refusal, task_link};
use crate::commands::board::ShowFinished;
use crate::model::Result;
use crate::model::proof::Requirement;
use crate::model::task::state::Status;
use crate::model::time::Span;
use crate::view::board::finished::{Finished, FinishedTask};

const TASKS: usize = 50;
const FILTERS: [(&str, &str); 4] =
    [("q", "Search"), ("label", "Label"), ("type", "Type"), ("parent", "Below task")];

pub fn page(context: &PageContext) -> Result<Page> {
    let command = ShowFinished { choice: context.query.choice(), tasks: context.query.shown("tasks", TASKS) };
    let found = context.runner.run(command).map(|finished| days(context, &finished));
    let content = html! {
        div.narrow {
            h1 { "Activity" }
            (filters(context, &FILTERS))
            div #found .stack { (or_refusal(found)?) }
        }
    };
    Ok(Page { follows_agents: false, ..Page::new("Activity", content) })
}

fn days(context: &PageContext, Finished { tasks, total }: &Finished) -> Markup {
    let day_of = |finished: &FinishedTask| finished.closed.date(context.zone());
    let days = Vec::from_iter(tasks.chunk_by(|one, other| day_of(one) == day_of(other)));
    let today = context.now.date(context.zone());
    html! {
        @for (index, day) in days.iter().enumerate() {
            @let date = day_of(&day[0]);
            @let done = day.iter().filter(|finished| finished.task.status == Status::Done).count();
            section id={ "day-" (date) } {
                h2 {
                    @if date == today { "Today" } @else if today.yesterday().is_ok_and(|last| last == date) { "Yesterday" }
                    @else { (date.strftime("%A, %-d %B %Y")) }
                    " " span.muted {
                        @if index + 1 == days.len() && tasks.len() < *total { "at least " }
                        (done) " done" @if done < day.len() { ", " (day.len() - done) " cancelled" }
                    }
                }
                ol.panel.finished { @for finished in *day { (row(context, finished)) } }
            }
        }
        (context.more("tasks", TASKS, Some(total - tasks.len())))
        @if *total == 0 && is_filtered(context, &FILTERS) {
            div.empty { h2 { "No closed task matches" } }
        } @else if *total == 0 {
            (empty("Nothing is finished yet", "Each closed task shows here, with who did it and how long it took.", "crumbfs done 1"))
        }
    }
}

fn row(context: &PageContext, FinishedTask { task, closed, record, credit }: &FinishedTask) -> Markup {
    html! {
        li id={ "finished-" (task.id) } {
            time { (closed.format("%H:%M", context.zone())) }
            (task_link(task))
            span.chips {
                @if !record.proof.not_met.is_empty() { span.chip.p1 { "not met: " (Requirement::list(&record.proof.not_met, ", ")) } }
                @if let Some(reviewer) = &record.proof.approved_by { span.chip { "approved by " (reviewer) } }
                @if let Some(minutes) = record.took_minutes.filter(|minutes| *minutes > 0) {
                    span.muted { (Span::minutes(minutes)) @if let Some(estimate) = task.estimate_minutes { " of " (Span::minutes(estimate)) } }
                }
                @if let Some(name) = credit { span { (name) } }
            }
        }
    }
}
