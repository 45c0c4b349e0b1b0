//! What each path answers, once the request has been let in.

use std::sync::Arc;

use hyper::{Method, StatusCode};
use maud::Markup;
use parking_lot::Mutex;
use serde::Serialize;

use super::actions;
use super::pages::{self, PageContext};
use super::query::PageQuery;
use crate::commands::board::TakePulse;
use crate::commands::code::unlanded::SettledWork;
use crate::commands::{OnDemand, Runner};
use crate::model::caller::Channel;
use crate::model::{Error, Kind, Result};

const SCRIPT: &str = "text/javascript";
const ASSETS: [(&str, &str, &str); 13] = [
    ("board.css", "text/css", include_str!("assets/board.css")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
    ("main.js", SCRIPT, include_str!("assets/main.js")),
    ("alerts.js", SCRIPT, include_str!("assets/alerts.js")),
    ("browsing.js", SCRIPT, include_str!("assets/browsing.js")),
    ("cards.js", SCRIPT, include_str!("assets/cards.js")),
    ("changes.js", SCRIPT, include_str!("assets/changes.js")),
    ("drafts.js", SCRIPT, include_str!("assets/drafts.js")),
    ("live.js", SCRIPT, include_str!("assets/live.js")),
    ("notices.js", SCRIPT, include_str!("assets/notices.js")),
    ("place.js", SCRIPT, include_str!("assets/place.js")),
    ("update.js", SCRIPT, include_str!("assets/update.js")),
    ("vendor/idiomorph/idiomorph.esm.js", SCRIPT, include_str!("assets/vendor/idiomorph/idiomorph.esm.js")),
];

pub struct Site {
    pub store: OnDemand,
    pub token: String,
    pub project: String,
    pub is_read_only: bool,
    pub settled_work: Arc<Mutex<SettledWork>>,
}

pub struct Reply {
    pub status: StatusCode,
    /// Its type, or for a redirect its target.
    pub header: (&'static str, String),
    pub body: String,
}

impl Reply {
    fn new(status: StatusCode, content_type: &str, body: impl Into<String>) -> Self {
        Self { status, header: ("content-type", format!("{content_type}; charset=utf-8")), body: body.into() }
    }

    pub fn plain(status: StatusCode, text: &str) -> Self {
        Self::new(status, "text/plain", format!("{text}\n"))
    }

    pub fn refusal(error: &Error) -> Self {
        Self::new(status_of(error), "application/json", serde_json::json!(error).to_string())
    }

    fn json(result: Result<impl Serialize>) -> Self {
        let success =
            |value| Self::new(StatusCode::OK, "application/json", serde_json::json!(value).to_string());
        result.map_or_else(|error| Self::refusal(&error), success)
    }

    fn html(status: StatusCode, page: Markup) -> Self {
        Self::new(status, "text/html", page)
    }
}

fn status_of(error: &Error) -> StatusCode {
    match error.kind {
        kind if kind.is_system_failure() => StatusCode::SERVICE_UNAVAILABLE,
        Kind::NotFound => StatusCode::NOT_FOUND,
        Kind::Forbidden | Kind::ReadOnly => StatusCode::FORBIDDEN,
        Kind::Busy | Kind::Exists => StatusCode::CONFLICT,
        Kind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        _ => StatusCode::BAD_REQUEST,
    }
}

impl Site {
    /// `path` is what follows the token.
    pub fn reply(&self, method: &Method, path: &str, query: &str, body: &[u8]) -> Reply {
        let _span = tracing::debug_span!("board", %method, ?path).entered();
        let Some(name) = path.strip_prefix('/') else {
            // Relative links need the slash.
            let header = ("location", format!("/{}/", self.token));
            return Reply { status: StatusCode::FOUND, header, body: String::new() };
        };
        match (method, name) {
            (&Method::POST, "do") if self.is_read_only => Reply::refusal(&actions::read_only()),
            (&Method::POST, "do") => Reply::json(self.runner().and_then(|runner| actions::run(runner, body))),
            (&Method::GET | &Method::HEAD, "pulse") => {
                Reply::json(self.runner().and_then(|runner| runner.run(TakePulse)))
            }
            (&Method::GET | &Method::HEAD, _) => match ASSETS.iter().find(|(asset, ..)| *asset == name) {
                Some((_, content_type, content)) => Reply::new(StatusCode::OK, content_type, *content),
                None => self.page(PageQuery::parse(name, query)),
            },
            _ => Reply::plain(StatusCode::METHOD_NOT_ALLOWED, "The board has nothing for this method here."),
        }
    }

    fn runner(&self) -> Result<Runner> {
        Ok(self.store.runner(None)?.through(Channel::Board))
    }

    fn page(&self, query: PageQuery) -> Reply {
        let context = self.runner().and_then(|runner| {
            PageContext::load(runner, query, self.is_read_only, Arc::clone(&self.settled_work))
        });
        let page = context.as_ref().map_err(Error::clone).and_then(pages::render);
        let status = page.as_ref().map_or_else(status_of, |_| StatusCode::OK);
        let page = page.unwrap_or_else(|error| pages::failure(&error));
        Reply::html(status, pages::layout(&self.project, self.is_read_only, context.as_ref().ok(), page))
    }
}
