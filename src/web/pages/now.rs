//! Each agent, and what it is doing this minute.

use maud::{Markup, html};

use super::parts::{Page, PageContext, empty, exactly, presence, task_link};
use crate::commands::board::ShowOverview;
use crate::model::time::Span;
use crate::model::trail::action::CallOutcome;
use crate::model::{Result, text};
use crate::view::board::overview::{AgentAtWork, Overview, RecentStep};
use crate::view::claim::Presence;
use crate::view::claim::agents::Agent;

const AGENTS: usize = 48;

pub fn page(context: &PageContext) -> Result<Page> {
    let Overview { agents, agents_left_out, stats, changes } =
        context.runner.run(ShowOverview { agents: context.query.shown("agents", AGENTS) })?;
    let waiting = context.inbox.0.len();
    let content = html! {
        h1.unseen { "Now" }
        ul.counts {
            li { a href="inbox" .urgent[waiting > 0] { strong { (waiting) } " for you" } }
            @for (count, label) in [(stats.in_progress, "in progress"), (stats.ready, "ready"), (stats.blocked, "blocked"), (stats.waiting, "waiting")] {
                li { a href="board" { strong { (count) } " " (label) } }
            }
            li { a href="activity" { strong { (stats.done) } " done" } }
            @if stats.estimate_left_minutes > 0 {
                li { a href="graph" { strong { (Span::minutes(stats.estimate_left_minutes)) } " estimated" } }
            }
        }
        div.beside {
            section #agents aria-label="Agents" {
                @if !agents.is_empty() {
                    div.agents { @for each in &agents { (agent_card(context, each)) } }
                    (context.more("agents", AGENTS, Some(agents_left_out)))
                } @else if stats.outstanding == 0 && changes.is_empty() {
                    (empty("Nothing here yet", "Add a task, wire up your agent's host, and start it. It will show here as it works.",
                        "crumbfs add 'Your first task'\ncrumbfs setup"))
                } @else {
                    (empty("No agent is at work", "Wire up a host once. Each of its sessions then shows here, with its task and its last steps.",
                        "crumbfs setup"))
                }
            }
            @if !changes.is_empty() {
                section #changes {
                    h2 { "Latest changes" }
                    ol.feed {
                        @for change in &changes {
                            li id={ "change-" (change.seq) } {
                                span { strong { (change.actor) } " " (change.verb) " " (change.subject) }
                                (context.ago(change.at))
                            }
                        }
                    }
                }
            }
        }
    };
    Ok(Page::new("Now", content))
}

fn agent_card(context: &PageContext, at_work: &AgentAtWork) -> Markup {
    let AgentAtWork { agent, last_prompt, last_words, limit, shared_files, steps } = at_work;
    let folder = agent.tree.rsplit(['/', '\\']).next().unwrap_or_default();
    html! {
        article class={ "panel agent " (agent.state.name()) } {
            header { h2 { (agent.name) } (presence(agent.state)) (context.ago(agent.last_active)) }
            p.muted {
                @if let Some(session) = agent.session.as_ref().filter(|session| **session != agent.name) { (session) " · " }
                "in " span title=(agent.tree) { (folder) }
                @if !agent.is_on_this_machine { " on " (agent.host) }
                @if let Some(remark) = &agent.remark { " · " (remark) }
            }
            @if let Some(limit) = limit {
                p.limit {
                    "At a usage limit"
                    @match limit.resets { Some(resets) => { ", until " (resets.local(context.zone())) }, None => ". Its host named no reset." }
                }
            }
            @for held in &agent.tasks {
                div.held {
                    (task_link(&held.task))
                    @if let Some(holdup) = held.task.holdup() { p.holdup { (holdup) } }
                    @if let Some(now) = &held.now { p.now { span.label { "Now" } " " (now) } }
                    @if let Some(subtasks) = &held.task.subtasks {
                        ul.subtasks aria-label="Subtasks" { @for subtask in subtasks.split(['·', '|', ';']) { li { (subtask.trim()) } } }
                    }
                }
            }
            @if agent.tasks.is_empty() { p.held.muted { "No task" } }
            @for (other, files) in shared_files {
                p.shared { "Also changed by " (other) ": " code { (text::one_line(&text::shorten(&files.join(", "), 300))) } }
            }
            @for (label, words) in [("User", last_prompt), ("Agent", last_words)] {
                @if let Some(words) = words {
                    div.words { span.label { (label) } (exactly(&words.text)) (context.ago(words.at)) }
                }
            }
            @if !steps.is_empty() {
                ol.steps aria-label="Last steps, the latest first" { @for step in steps { (step_line(context, agent, step)) } }
            }
            @if agent.is_leftover() && !context.is_read_only {
                form.buttons data-action {
                    input type="hidden" name="session" value=[&agent.session];
                    button name="do" value="dismiss-session" { "Dismiss" }
                }
            }
        }
    }
}

fn step_line(context: &PageContext, agent: &Agent, step: &RecentStep) -> Markup {
    let remark = match step.outcome {
        None if step.is_running => Some(("running", "running")),
        None if agent.state == Presence::Gone => Some(("unended", "never ended")),
        None => Some(("muted", "no end seen")),
        Some(CallOutcome::Failed) => Some(("failed", "failed")),
        Some(CallOutcome::InBackground) => Some(("running", "in the background")),
        Some(CallOutcome::CutShort) => Some(("unended", "cut short")),
        Some(CallOutcome::Refused | CallOutcome::Denied) => Some(("failed", "not allowed")),
        Some(CallOutcome::Succeeded | CallOutcome::Unknown) => None,
    };
    html! {
        li {
            span.muted { (step.verb) } " " code title=(step.subject) { (step.subject) } " "
            @if let Some((class, remark)) = remark { span class=(class) { (remark) } } @else { (context.ago(step.at)) }
        }
    }
}
