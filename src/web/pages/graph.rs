//! The outstanding tasks' dependencies, drawn from left to right.

use maud::{Markup, html};

use super::board::filters;
use super::parts::{Page, PageContext, empty, refusal, status_mark, status_name, title};
use crate::commands::board::ShowDependencies;
use crate::model::task::id;
use crate::model::time::Span;
use crate::model::{Result, text};
use crate::view::graph::dependencies::{Dependencies, GridLink, GridNode, Group};

const TASKS: usize = 120;
/// A node's size, and the distance from one to the next, in pixels.
const WIDTH: usize = 200;
const HEIGHT: usize = 68;
const ACROSS: usize = 250;
const DOWN: usize = 82;
const MARGIN: usize = 4;

pub fn page(context: &PageContext) -> Result<Page> {
    let command =
        ShowDependencies { filter: context.query.filter(), tasks: context.query.shown("tasks", TASKS) };
    let found = match context.runner.run(command) {
        Ok(graph) if graph.groups.is_empty() => empty(
            "No outstanding task here depends on another",
            "Say what a task needs, and this shows the order and the critical path.",
            "crumbfs edit 2 --needs 1 --estimate 45m",
        ),
        Ok(graph) => drawing(context, &graph),
        Err(error) if error.kind.is_system_failure() => return Err(error),
        Err(error) => refusal(&error),
    };
    let content = html! {
        h1.unseen { "Graph" }
        div.toolbar { (filters(context, &[("parent", "Below task"), ("label", "Label"), ("type", "Type")])) }
        div #found .stack { (found) }
    };
    Ok(Page { follows_agents: false, ..Page::new("Graph", content) })
}

fn drawing(context: &PageContext, graph: &Dependencies) -> Markup {
    let length = Span::minutes(u32::try_from(graph.minutes).unwrap_or(u32::MAX));
    html! {
        p #critical {
            strong { "Critical path: " @if graph.minutes > 0 { (length) ", " } (text::count(graph.critical_path.len(), "task")) }
            @if graph.unestimated > 0 { ", " (graph.unestimated) " with no estimate" } ". "
            span.muted { "A solid line leads from a task to one that needs it, and a dashed line to its parent." }
        }
        @if graph.has_loop { p.refusal { "Some tasks wait for each other. They are left off the path until you drop one of their needs." } }
        @for each in &graph.groups { (group(each)) }
        (context.more("tasks", TASKS, Some(graph.left_out)))
    }
}

fn group(group: &Group) -> Markup {
    let size = |of: fn(&GridNode) -> usize| group.nodes.iter().map(of).max().unwrap_or(0) + MARGIN;
    // The critical lines are drawn last, and so on top.
    let links = [false, true]
        .into_iter()
        .flat_map(|last| group.links.iter().filter(move |link| link.is_critical == last));
    html! {
        div.graph {
            svg width=(size(|node| left(node) + WIDTH)) height=(size(|node| top(node) + HEIGHT)) {
                @for link in links { (line(group, link)) }
                @for each in &group.nodes { (node(each)) }
            }
        }
    }
}

fn left(node: &GridNode) -> usize {
    MARGIN + node.column * ACROSS
}

fn top(node: &GridNode) -> usize {
    MARGIN + node.row * DOWN
}

fn line(group: &Group, link: &GridLink) -> Markup {
    let (from, to) = (&group.nodes[link.from], &group.nodes[link.to]);
    let (x1, y1, x2, y2) = (left(from) + WIDTH, top(from) + HEIGHT / 2, left(to), top(to) + HEIGHT / 2);
    let bend = (ACROSS - WIDTH) / 2;
    // A long line runs in the gap below its row, since behind other tasks it would seem to join them.
    let route = match to.column > from.column + 1 {
        true => {
            let (gap, out, back) = (y1 + DOWN / 2, x1 + bend, x2 - bend);
            format!(
                "Q{out} {y1} {out} {gap} H{} Q{back} {gap} {back} {} Q{back} {y2} {x2} {y2}",
                back - bend,
                gap.midpoint(y2)
            )
        }
        false => format!("C{} {y1} {} {y2} {x2} {y2}", x1 + bend, x2.saturating_sub(bend)),
    };
    html! {
        path.to-parent[link.leads_to_parent].critical[link.is_critical] d={ "M" (x1) " " (y1) " " (route) } {}
        path.critical[link.is_critical] d={ "M" (x2) " " (y2) " m-8 -4 l6 4 l-6 4" } {}
    }
}

fn node(node: &GridNode) -> Markup {
    let task = &node.task;
    html! {
        foreignObject id={ "node-" (task.id) } x=(left(node)) y=(top(node)) width=(WIDTH) height=(HEIGHT) {
            a.node.critical[node.is_critical] href={ "task?id=" (task.id) } title=(task.title) {
                span.name { (title(task)) }
                span.chips {
                    (status_mark(task.display_status))
                    @if task.owner.is_none() { span.muted aria-hidden="true" { (status_name(task.display_status)) } }
                    @if let Some(minutes) = task.estimate_minutes { span { (Span::minutes(minutes)) } }
                    @if let Some(owner) = &task.owner { span.muted { (owner) } }
                }
                span.unseen {
                    @if node.is_critical { " On the critical path." }
                    @if !task.needs.is_empty() { " Needs " (text::shorten(&id::numbers(&task.needs), 200)) "." }
                    @if let Some(parent) = task.parent { " Part of #" (parent) "." }
                }
            }
        }
    }
}
