//! A task's uncommitted files, and its snapshots.

use maud::{Markup, html};

use super::parts::{PageContext, sentence};
use crate::commands::work::recover::{ShowTaskWork, TaskWork};
use crate::model::{TaskId, text};
use crate::view::work::recoverable::SnapshotLine;

const FILES: usize = 30;
const SNAPSHOTS: usize = 5;

/// The rest of the page does not depend on git, so a failure is shown here and no further.
pub fn section(context: &PageContext, task: TaskId) -> Markup {
    let snapshots = context.query.shown("snapshots", SNAPSHOTS);
    match context.runner.run(ShowTaskWork { task, snapshots }) {
        Ok(work) => html! { (uncommitted(context, &work)) (recoverable(context, &work)) },
        Err(error) => html! {
            section #uncommitted { h2 { "Uncommitted work" } p.muted { "It cannot be shown. " (sentence(&error.cause)) } }
        },
    }
}

fn uncommitted(context: &PageContext, work: &TaskWork) -> Markup {
    let shown = context.query.shown("files", FILES);
    html! {
        @if let Some(tree) = work.tree.as_ref().filter(|_| !work.uncommitted.is_empty()) {
            section #uncommitted {
                h2 { "Uncommitted work" }
                p.muted { "In " code { (tree) } }
                ul.files {
                    @for (change, path) in work.uncommitted.iter().take(shown) {
                        li { span.chip { (change) } " " code { (text::one_line(&path.to_string())) } }
                    }
                }
                (context.more("files", FILES, Some(work.uncommitted.len().saturating_sub(shown))))
            }
        }
    }
}

fn recoverable(context: &PageContext, work: &TaskWork) -> Markup {
    let all = &work.recoverable;
    html! {
        @if !all.lost.is_empty() {
            section #lost { h2 { "Lost work" } ol.snapshots { @for line in &all.lost { (snapshot(context, line)) } } }
        }
        @if !all.snapshots.is_empty() || !all.handoffs.is_empty() {
            section #snapshots {
                h2 { "Snapshots" }
                ol.snapshots {
                    @for handoff in &all.handoffs {
                        li {
                            p { strong { "Handed off" } " by " (handoff.host) " " (context.ago(handoff.at)) }
                            p { code { (handoff.command) } }
                        }
                    }
                    @for line in &all.snapshots { (snapshot(context, line)) }
                }
                @if all.has_more { (context.more("snapshots", SNAPSHOTS, None)) }
            }
        }
    }
}

fn snapshot(context: &PageContext, line: &SnapshotLine) -> Markup {
    html! {
        li {
            p {
                strong { "Snapshot " (line.snapshot) }
                @if let Some(session) = &line.session { " by " (session) }
                " " (context.ago(line.at))
                @if let Some(call) = &line.before { ", before " code { (text::one_line(&text::shorten(call, 120))) } }
            }
            p { (line.contents()) }
            p.muted { code { (line.command) } }
        }
    }
}
