//! The outstanding tasks' dependencies, drawn from left to right.

use maud::{Markup, html};

use super::graph_layout::{GraphLayout, HEIGHT, Spot, WIDTH};
use super::parts::{
    Page, PageContext, empty, filters, is_filtered, or_refusal, status_mark, status_name, title,
};
use crate::commands::board::ShowDependencies;
use crate::model::task::id;
use crate::model::time::Span;
use crate::model::{Result, text};
use crate::view::graph::dependencies::{Dependencies, GraphLink, GraphNode, Group, LinkKind};

const TASKS: usize = 120;
const FILTERS: [(&str, &str); 4] =
    [("focus", "Focus task"), ("parent", "Below task"), ("label", "Label"), ("type", "Type")];

pub fn page(context: &PageContext) -> Result<Page> {
    let query = &context.query;
    let command = ShowDependencies {
        filter: query.filter(),
        focus: query.get("focus"),
        tasks: query.shown("tasks", TASKS),
    };
    let found = context.runner.run(command).map(|graph| {
        if !graph.groups.is_empty() {
            drawing(context, &graph)
        } else if is_filtered(context, &FILTERS) {
            html! { div.empty { h2 { "No outstanding task that matches is linked to another" } } }
        } else {
            let explanation = "Say what a task needs, and this shows the order and the critical path.";
            empty(
                "No outstanding task depends on another",
                explanation,
                "crumbfs edit 2 --needs 1 --estimate 45m",
            )
        }
    });
    let content = html! {
        h1.unseen { "Graph" }
        (filters(context, &FILTERS))
        div #found .stack { (or_refusal(found)?) }
    };
    Ok(Page { follows_agents: false, ..Page::new("Graph", content) })
}

fn drawing(context: &PageContext, graph: &Dependencies) -> Markup {
    let length = Span::minutes(u32::try_from(graph.minutes).unwrap_or(u32::MAX));
    let has_outsiders = graph.groups.iter().flat_map(|group| &group.nodes).any(|node| node.is_outside);
    html! {
        div {
            p #critical {
                strong { "Critical path" @if context.query.get("focus").is_some() { " around this task" } ": " @if graph.minutes > 0 { (length) ", " } (text::count(graph.critical_path.len(), "task")) }
                @if graph.unestimated > 0 { ", " (graph.unestimated) " with no estimate" } "."
            }
            p.muted {
                "A solid line leads from a task to one that needs it, a dotted line to one whose parent needs it, and a dashed line to its parent."
                @if has_outsiders { " A dimmed task does not match the filter." }
            }
        }
        @if graph.has_loop { p.refusal { "Some tasks wait for each other. They are left off the path until you drop one of their needs." } }
        @for each in &graph.groups { (group(context, each)) }
        @if graph.has_room {
            (context.more("tasks", TASKS, Some(graph.left_out)))
        } @else if graph.left_out > 0 {
            p.muted { (graph.left_out) " more cannot be drawn here. Focus on a task to see those around it." }
        }
    }
}

fn group(context: &PageContext, group: &Group) -> Markup {
    let layout = GraphLayout::of(group);
    let mut lines = Vec::from_iter(group.links.iter().zip(&layout.tracks));
    // The critical ones are drawn last, and so on top.
    lines.sort_by_key(|(link, _)| link.is_critical);
    html! {
        div.graph {
            svg width=(layout.size.x) height=(layout.size.y) {
                @for (link, track) in lines { (line(group, &layout, link, track)) }
                @for (each, centre) in group.nodes.iter().zip(&layout.centres) { (node(context, each, *centre)) }
            }
        }
    }
}

/// It runs level through each column, and bends only in the gaps. In a loop, one runs from right to left.
fn line(group: &Group, layout: &GraphLayout, link: &GraphLink, track: &[Spot]) -> Markup {
    let from = layout.centres[link.from];
    let to = layout.centres[link.to];
    let direction = if to.x < from.x { -1 } else { 1 };
    let half = direction * WIDTH / 2;
    let mut last = Spot { x: from.x + half, ..from };
    let mut path = format!("M{} {}", last.x, last.y);
    for next in track.iter().chain([&to]) {
        let entry = next.x - half;
        let bend = last.x.midpoint(entry);
        path += &format!(" C{bend} {} {bend} {y} {entry} {y}", last.y, y = next.y);
        if *next != to {
            last = Spot { x: next.x + half, ..*next };
            path += &format!(" H{}", last.x);
        }
    }
    let arrow = format!(
        "M{} {} m{} -4 l{} 4 l{} 4",
        to.x - half,
        to.y,
        -8 * direction,
        6 * direction,
        -6 * direction
    );
    let kind = match link.kind {
        LinkKind::Need => "need",
        LinkKind::InheritedNeed => "inherited",
        LinkKind::ToParent => "to-parent",
    };
    let [from_id, to_id] = [link.from, link.to].map(|place| group.nodes[place].task.id);
    html! {
        g.critical[link.is_critical] id={ "link-" (from_id) "-" (to_id) } { path class=(kind) d=(path) {} path d=(arrow) {} }
    }
}

fn node(context: &PageContext, node: &GraphNode, centre: Spot) -> Markup {
    let task = &node.task;
    let focus = context.query.get("focus");
    let is_focus = focus
        .is_some_and(|name| name.trim_start_matches('#') == task.id.to_string() || Some(name) == task.alias);
    html! {
        foreignObject id={ "node-" (task.id) } x=(centre.x - WIDTH / 2) y=(centre.y - HEIGHT / 2) width=(WIDTH) height=(HEIGHT) {
            a.node.critical[node.is_critical].outside[node.is_outside].focus[is_focus] href={ "task?id=" (task.id) } title=(task.title) {
                span.name { (title(task)) }
                span.chips {
                    (status_mark(task.display_status))
                    @if task.owner.is_none() { span.muted aria-hidden="true" { (status_name(task.display_status)) } }
                    @if let Some(minutes) = task.estimate_minutes { span { (Span::minutes(minutes)) } }
                    @if let Some(owner) = &task.owner { span.muted { (owner) } }
                }
                span.unseen {
                    @if node.is_critical { " On the critical path." }
                    @if node.is_outside { " It does not match the filter." }
                    @if !task.needs.is_empty() { " Needs " (text::shorten(&id::numbers(&task.needs), 200)) "." }
                    @if let Some(parent) = task.parent { " Part of #" (parent) "." }
                }
            }
            a.refocus.cut[node.cut_links > 0] href=(context.query.with("focus", task.id)) title={ "Focus on #" (task.id) } {
                @if node.cut_links > 0 { "+" (node.cut_links) " more" } @else { "Focus" }
            }
        }
    }
}
