//! The pages, and the frame around them. `maud` escapes every value that is put into one.

mod activity;
mod board;
mod diff;
mod forms;
mod graph;
mod graph_layout;
mod inbox;
mod now;
mod parts;
mod review;
mod task;
mod work;

use std::cmp::Reverse;

use maud::{DOCTYPE, Markup, html};
use serde_json::json;

pub use self::parts::PageContext;
use self::parts::{Page, refusal};
use crate::model::{Error, Kind, Result, text};
use crate::view::claim::inbox::InboxItem;

const TABS: [(&str, &str); 5] =
    [("", "Now"), ("inbox", "Inbox"), ("board", "Board"), ("graph", "Graph"), ("activity", "Activity")];

pub fn render(context: &PageContext) -> Result<Page> {
    match context.query.page.as_str() {
        "" => now::page(context),
        "inbox" => inbox::page(context),
        "board" => board::page(context),
        "graph" => graph::page(context),
        "activity" => activity::page(context),
        "task" => task::page(context),
        "new" => forms::add_page(context),
        "edit" => forms::edit_page(context),
        other => {
            Err(Kind::NotFound
                .because(format!("there is no page {}", text::quote(other)), "choose one above"))
        }
    }
}

pub fn failure(error: &Error) -> Page {
    let title = if error.kind == Kind::NotFound { "Not found" } else { "This cannot be shown" };
    Page::new(title, html! { h1 { (title) } (refusal(error)) })
}

/// What the browser may announce, as JSON.
fn alerts(context: &PageContext) -> String {
    const MAX_ALERTS: usize = 100;
    let mut items = Vec::from_iter(&context.inbox.0);
    items.sort_by_key(|item| Reverse(item.since));
    let alert = |item: &&InboxItem| {
        let task =
            item.task.as_ref().map(|task| format!("#{} {}\n", task.id, task.title)).unwrap_or_default();
        let body = text::shorten(&(task + &item.text), 300).into_owned();
        json!({ "tag": item.identity().to_string(), "title": item.heading(), "body": body })
    };
    json!(Vec::from_iter(items.iter().take(MAX_ALERTS).map(alert))).to_string()
}

/// With no context, the store could not be read.
pub fn layout(project: &str, is_read_only: bool, context: Option<&PageContext>, page: Page) -> Markup {
    let (waiting, current) =
        context.map_or((0, None), |context| (context.inbox.0.len(), Some(&context.query.page)));
    let pulse =
        context.map(|context| if page.follows_agents { &context.pulse.agents } else { &context.pulse.tasks });
    let command = if is_read_only { "crumbfs board --read-only" } else { "crumbfs board" };
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { @if waiting > 0 { "(" (waiting) ") " } (page.title) " · " (project) }
                link rel="icon" href="icon.svg";
                link rel="stylesheet" href="board.css";
                script type="module" src="main.js" {}
            }
            body {
                div #page data-pulse=[pulse] data-inbox=[context.map(alerts)] data-command=(command) data-follows=(if page.follows_agents { "agents" } else { "tasks" }) {
                    a.skip href="#main" { "Skip to the content" }
                    header.top {
                        a.project href="./" { img src="icon.svg" alt="crumbfs" width="22" height="22"; span { (project) } }
                        nav aria-label="Pages" {
                            @for (name, label) in TABS {
                                a href={ "./" (name) } aria-current=[current.filter(|page| *page == name).map(|_| "page")] {
                                    (label)
                                    @if name == "inbox" && waiting > 0 { " " span.badge { (waiting) } }
                                }
                            }
                        }
                        @match context.map(|context| context.is_read_only) {
                            Some(true) => span.chip { "Read-only" },
                            Some(false) => a.button href="new" { "New task" },
                            None => {},
                        }
                    }
                    main #main tabindex="-1" { (page.content) }
                }
                div #connection role="alert" {}
                div #notices role="status" {}
                noscript { p.refusal { "Without JavaScript this page neither updates nor saves." } }
            }
        }
    }
}
