//! What every page is given, and the pieces that several of them use.

use std::sync::Arc;

use jiff::tz::TimeZone;
use maud::{Markup, html};
use parking_lot::Mutex;

use crate::commands::Runner;
use crate::commands::board::TakePulse;
use crate::commands::code::unlanded::SettledWork;
use crate::commands::task::lead::ShowInbox;
use crate::model::graph::standing::DisplayStatus;
use crate::model::time::{Span, Time};
use crate::model::{Error, Kind, Result, text};
use crate::view::board::pulse::Pulse;
use crate::view::claim::Presence;
use crate::view::claim::inbox::Inbox;
use crate::view::task::task_line::TaskLine;
use crate::web::query::{MAX_SHOWN, PageQuery};

pub struct PageContext {
    pub runner: Runner,
    pub query: PageQuery,
    pub is_read_only: bool,
    pub pulse: Pulse,
    pub inbox: Inbox,
    pub now: Time,
    pub settled_work: Arc<Mutex<SettledWork>>,
}

pub struct Page {
    pub title: String,
    pub content: Markup,
    /// Whether it is shown anew after each hook, and not only after each change.
    pub follows_agents: bool,
}

impl Page {
    pub fn new(title: impl Into<String>, content: Markup) -> Self {
        Self { title: title.into(), content, follows_agents: true }
    }
}

impl PageContext {
    pub fn load(
        runner: Runner,
        query: PageQuery,
        is_read_only: bool,
        settled_work: Arc<Mutex<SettledWork>>,
    ) -> Result<Self> {
        // The pulse comes first, so that a change which the page misses is sure to alter it.
        let pulse = runner.run(TakePulse)?;
        let inbox = runner.run(ShowInbox { dismiss: false, skips_git: true })?;
        Ok(Self { now: runner.now(), runner, query, is_read_only, pulse, inbox, settled_work })
    }

    pub fn zone(&self) -> &TimeZone {
        self.runner.store().clock().zone()
    }

    pub fn task(&self) -> Result<String> {
        self.query
            .get("id")
            .ok_or_else(|| Kind::NotFound.because("the address names no task", "choose one on the board"))
    }

    pub fn ago(&self, at: Time) -> Markup {
        let age = self.now.since(at);
        html! { time title=(at.local(self.zone())) { @if age < Span(60) { "just now" } @else { (age.roughly()) " ago" } } }
    }

    /// A link that adds a page to a list. `left` is how many are not shown, if that is known.
    pub fn more(&self, key: &str, page_size: usize, left: Option<usize>) -> Markup {
        let shown = self.query.shown(key, page_size);
        html! {
            @if left == Some(0) {
            } @else if shown >= MAX_SHOWN {
                p.muted { "No more fit on a page. Use a filter, or " code { "crumbfs list" } "." }
            } @else {
                a.more id={ "more-" (key) } href=(self.query.with(key, shown + page_size)) data-in-place {
                    "Show more" @if let Some(left) = left { span.muted { " · " (left) " left" } }
                }
            }
        }
    }
}

pub fn status_name(status: DisplayStatus) -> &'static str {
    match status {
        DisplayStatus::Open => "Open",
        DisplayStatus::InProgress => "In progress",
        DisplayStatus::Waiting => "Waiting",
        DisplayStatus::Blocked => "Blocked",
        DisplayStatus::Paused => "Paused",
        DisplayStatus::Done => "Done",
        DisplayStatus::Cancelled => "Cancelled",
    }
}

/// Each status has a shape as well as a colour.
pub fn status_mark(status: DisplayStatus) -> Markup {
    html! { span class={ "mark " (status.name()) } role="img" aria-label=(status_name(status)) title=(status_name(status)) {} }
}

pub fn presence(state: Presence) -> Markup {
    html! { span class={ "presence " (state.name()) } { (state.name()) } }
}

pub fn title(task: &TaskLine) -> Markup {
    html! { span.number { "#" (task.id) } " " bdi { (text::one_line(&task.title)) } }
}

pub fn task_link(task: &TaskLine) -> Markup {
    html! { a.task href={ "task?id=" (task.id) } { (status_mark(task.display_status)) span { (title(task)) } } }
}

pub fn progress(closed: usize, total: usize, noun: &str) -> Markup {
    html! {
        span.progress {
            progress value=(closed) max=(total.max(1)) aria-label=(noun) {}
            span { (closed) "/" (total) }
        }
    }
}

/// Makes a form's change one that is refused if the task's state is no longer as shown.
pub fn as_seen(task: &TaskLine) -> Markup {
    html! {
        input type="hidden" name="task" value=(task.id);
        input type="hidden" name="seen" value=(task.state_stamp()) data-renewed;
    }
}

/// What someone has said, with every character and line as it was written.
pub fn exactly(said: &str) -> Markup {
    html! { div.exact { (text::printable(said)) } }
}

/// `names` has each filter's key and label.
pub fn filters(context: &PageContext, names: &[(&str, &str)]) -> Markup {
    html! {
        div.toolbar {
            form #filters role="search" data-filters autocomplete="off" {
                @for (name, label) in names {
                    input type="search" name=(name) value=[context.query.get(name)] aria-label=(label) placeholder=(label);
                }
            }
            @if is_filtered(context, names) { a #clear href=(context.query.page) { "Clear" } }
        }
    }
}

pub fn is_filtered(context: &PageContext, names: &[(&str, &str)]) -> bool {
    names.iter().any(|(name, _)| context.query.get(name).is_some())
}

/// A filter that makes no sense is shown below the filters, which must stay to be corrected.
pub fn or_refusal(found: Result<Markup>) -> Result<Markup> {
    match found {
        Err(error) if !error.kind.is_system_failure() => Ok(refusal(&error)),
        other => other,
    }
}

/// The parts of crumbfs's own sentence that are in backticks become code.
pub fn sentence(written: &str) -> Markup {
    html! { @for (index, part) in written.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}

pub fn refusal(error: &Error) -> Markup {
    html! { div.refusal { p { strong { (sentence(&error.cause)) } } p { "Fix: " (sentence(&error.fix)) } } }
}

/// What stands in for an empty list: what would be there, and the command that puts it there.
pub fn empty(heading: &str, explanation: &str, command: &str) -> Markup {
    html! { div.empty { h2 { (heading) } p { (explanation) } pre { code { (command) } } } }
}

/// Each fact that has a value.
pub fn facts<'a>(all: impl IntoIterator<Item = (&'a str, String)>) -> Markup {
    let all = Vec::from_iter(all.into_iter().filter(|(_, value)| !value.is_empty()));
    html! {
        @if !all.is_empty() {
            dl.facts {
                @for same in all.chunk_by(|one, other| one.0 == other.0) {
                    dt { (same[0].0) }
                    @for (label, value) in same { dd.code[["commit", "verify", "branch"].contains(label)] { (value) } }
                }
            }
        }
    }
}
