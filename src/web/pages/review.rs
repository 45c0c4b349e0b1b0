//! The review card: all that a reviewer is asked to approve.

use maud::{Markup, html};

use super::diff;
use super::parts::{PageContext, exactly};
use crate::commands::code::review::{Review, TestStanding};
use crate::model::text;
use crate::view::code::review::{ReviewCard, ReviewedCode};
use crate::web::markdown;

const COMMITS: usize = 10;

pub fn card(context: &PageContext, review: &Review) -> Markup {
    // It has been settled since the inbox was read.
    let Some(card) = &review.summary.review else { return html! {} };
    let id = review.summary.task.id;
    html! {
        ul.checks {
            (test(context, review))
            @if let Some(code) = &card.code { (merging(card, code)) (late_work(code)) }
            @if let Some(count) = review.summary.criteria {
                (check(if count.ticked == count.total { Tone::Good } else { Tone::Doubt }, "criteria", html! { strong { "Criteria: " (count) } }))
            }
        }
        (earlier_rounds(context, card))
        @if context.query.page != "task" && !card.task_text.is_empty() {
            div.task-text { h3 { "The task" } div.prose { (markdown::description(&review.source, None)) } }
        }
        @if let Some(code) = card.code.as_ref().filter(|code| !code.commits.is_empty()) { (commits(context, review, code)) }
        @match &review.files {
            None => p.warning { "git did not answer in time, so the code is not shown. " code { "crumbfs show " (id) " --diff" } " waits longer." },
            Some(files) if files.is_empty() => p.muted { "No changed file of this task was found on this machine." },
            Some(files) => (diff::pages(context, id, files)),
        }
    }
}

#[derive(Clone, Copy)]
enum Tone {
    Good,
    Doubt,
    Bad,
}

fn check(tone: Tone, name: &str, content: Markup) -> Markup {
    let (class, sign) = match tone {
        Tone::Good => ("good", "✓"),
        Tone::Doubt => ("doubt", "!"),
        Tone::Bad => ("bad", "✕"),
    };
    html! { li class={ (class) " " (name) } { span.sign aria-hidden="true" { (sign) } div { (content) } } }
}

fn test(context: &PageContext, review: &Review) -> Markup {
    let (tone, verdict) = match review.test_standing() {
        TestStanding::Current => (Tone::Good, "The test passed on this code"),
        TestStanding::Stale => (Tone::Bad, "The pass is stale: the code has changed since"),
        TestStanding::Failed => (Tone::Bad, "The test failed"),
        TestStanding::Uncompared => {
            (Tone::Doubt, "The test passed, but it is not known whether on this code")
        }
        TestStanding::Replaced => {
            (Tone::Bad, "The test failed, and was then changed to this one, which has not been run")
        }
        TestStanding::NotRun => (Tone::Doubt, "The test has not been run"),
        TestStanding::NoTest => (Tone::Doubt, "It has no test"),
    };
    let summary = &review.summary;
    let content = html! {
        strong { (verdict) }
        @if let Some(command) = &summary.verify { " " code { (text::printable(command)) } }
        @if let Some(run) = &summary.last_verify {
            " " span.muted { "Exit code " (run.exit_code) ", run by " (run.by) " " (context.ago(run.at)) }
        }
    };
    check(tone, "test", content)
}

fn merging(card: &ReviewCard, code: &ReviewedCode) -> Markup {
    let Some(target) = &code.target else { return html! {} };
    if !card.needs_landing() {
        return html! { @if code.is_on_target && !code.changed.is_empty() {
            (check(Tone::Good, "merging", html! { strong { "Its commits are on " (target) " already" } }))
        } };
    }
    let (tone, verdict) = match code.conflicts.as_deref() {
        Some([]) => (Tone::Good, format!("It merges into {target}")),
        Some(files) => {
            (Tone::Bad, format!("It conflicts with {target} in {}", text::shorten(&files.join(", "), 400)))
        }
        None => (Tone::Doubt, format!("It is not known whether it merges into {target}")),
    };
    let content = html! {
        strong { (verdict) } " "
        span.muted { "To approve it and land it at once, run " code.command { "crumbfs land " (card.clues.task) } }
    };
    check(tone, "merging", content)
}

fn late_work(code: &ReviewedCode) -> Markup {
    let later = code.commits_since_request.len();
    html! {
        @if !code.uncommitted.is_empty() {
            (check(Tone::Doubt, "uncommitted", html! { strong { "Not committed: " (text::count(code.uncommitted.len(), "file")) } }))
        }
        @if later > 0 { (check(Tone::Doubt, "later", html! { strong { "Made after the request: " (text::count(later, "commit")) } })) }
    }
}

fn earlier_rounds(context: &PageContext, card: &ReviewCard) -> Markup {
    html! {
        @if !card.earlier_rounds.is_empty() {
            div {
                h3 { "Earlier rounds" }
                ol.rounds {
                    @for round in &card.earlier_rounds {
                        li {
                            @if !round.request.is_empty() { div.muted { (exactly(&round.request)) } }
                            p { strong { "Sent back by " (round.sent_back_by) } " " (context.ago(round.at)) }
                            (exactly(&round.reason))
                        }
                    }
                }
            }
        }
    }
}

/// The latest first.
fn commits(context: &PageContext, review: &Review, code: &ReviewedCode) -> Markup {
    let key = format!("commits-{}", review.summary.task.id);
    let shown = context.query.shown(&key, COMMITS);
    html! {
        div {
            h3 { "Commits" @if let Some(branch) = &code.branch { " on " code { (branch) } } }
            ul.commits {
                @for commit in code.commits.iter().rev().take(shown) {
                    li {
                        code { (text::one_line(commit)) }
                        @if code.commits_since_request.contains(commit) { " " span.chip.p1 { "after the request" } }
                    }
                }
            }
            (context.more(&key, COMMITS, Some(code.commits.len().saturating_sub(shown))))
        }
    }
}
