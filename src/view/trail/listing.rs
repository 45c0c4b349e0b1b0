//! All that the trail has, in order. `resume` shows only what it has room for.

use std::fmt;

use jiff::tz::TimeZone;
use serde::Serialize;

use super::conversation::{Conversation, Quote};
use super::{SessionTrail, Trails, is_here, steps};
use crate::model::session::Session;
use crate::model::time::Time;
use crate::model::trail::entry::Speech;
use crate::model::{Result, TaskId, text};
use crate::store::Reader;
use crate::view::layout::joined;
use crate::view::quoting::quoted;

/// With no task or session named.
const LATEST_SESSIONS: usize = 5;

#[derive(Serialize)]
pub struct TrailListing {
    pub said: Conversation,
    steps: Vec<ListedStep>,
    stops: Vec<ListedStep>,
    #[serde(skip)]
    zone: TimeZone,
}

#[derive(Serialize)]
struct ListedStep {
    at: Time,
    from: String,
    text: String,
    /// What it printed, or what a subagent or the user said.
    detail: Vec<String>,
}

impl TrailListing {
    pub fn of_task(reader: &Reader, task: TaskId) -> Result<Self> {
        let mut trails = Trails::default();
        trails.add_task(reader, task)?;
        trails.add_nearby(reader)?;
        trails.add_unclaimed_work(reader, task)?;
        trails.catch_up(reader, |from| from.is_about(task));
        let sessions = Vec::from_iter(trails.0.iter().filter(|from| from.is_about(task)));
        Ok(Self::new(reader, Conversation::of_task(reader, &trails, task), &sessions, Some(task)))
    }

    /// One session, or else the latest of the reader's work tree.
    pub fn of_sessions(reader: &Reader, named: Option<&Session>) -> Result<Self> {
        let mut trails = Trails::default();
        match named {
            Some(session) => trails.add_session(reader, session)?,
            None => {
                trails.add_nearby(reader)?;
                let has_content =
                    |from: &SessionTrail| !from.trail.said.is_empty() || !from.trail.steps.is_empty();
                trails.0.retain(|from| has_content(from) && is_here(reader, &from.trail.tree));
                trails.0.truncate(LATEST_SESSIONS);
            }
        }
        trails.catch_up(reader, |_| true);
        let sessions = Vec::from_iter(trails.0.iter().rev());
        Ok(Self::new(reader, Conversation::of_sessions(reader, &sessions, |_| true), &sessions, None))
    }

    fn new(reader: &Reader, said: Conversation, sessions: &[&SessionTrail], task: Option<TaskId>) -> Self {
        let mut listing = Self { said, steps: Vec::new(), stops: Vec::new(), zone: reader.zone().clone() };
        for from in sessions {
            let name = format!("session {}", from.session.name);
            for step in &from.trail.steps {
                if task.is_none_or(|task| step.tasks.contains(&task)) {
                    let text = steps::line(from, step);
                    listing.steps.push(ListedStep {
                        at: step.at,
                        from: name.clone(),
                        text,
                        detail: steps::detail_lines(step),
                    });
                }
            }
            if let Some(text) = steps::why_stopped(from, reader.zone()) {
                listing.stops.push(ListedStep {
                    at: from.trail.last_seen,
                    from: name,
                    text,
                    detail: Vec::new(),
                });
            }
        }
        listing.steps.sort_by_key(|step| step.at);
        listing
    }
}

impl fmt::Display for TrailListing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let of_quote = |quote: &Quote| (quote.at, quote.from.clone(), quote.lines(usize::MAX));
        let of_step = |step: &ListedStep| {
            (
                step.at,
                step.from.clone(),
                quoted(&joined(&[std::slice::from_ref(&step.text), &step.detail[..]].concat())),
            )
        };
        // A refusal is among the steps too.
        let quotes = self
            .said
            .quotes
            .iter()
            .filter(|quote| quote.kind != Speech::Refusal || !quote.from.starts_with("session"));
        let (by_model, by_user): (Vec<&Quote>, Vec<&Quote>) =
            quotes.partition(|quote| quote.kind.is_models());
        let mut items = Vec::from_iter(by_user.into_iter().map(of_quote));
        items.extend(self.steps.iter().map(of_step));
        items.extend(by_model.into_iter().map(of_quote));
        items.extend(self.stops.iter().map(of_step));
        items.sort_by_key(|(at, ..)| *at);
        let mut last_heading = String::new();
        for (at, from, lines) in items {
            let heading =
                format!("{}, in {}:", at.format("%Y-%m-%d %H:%M", &self.zone), text::one_line(&from));
            if heading != last_heading {
                writeln!(f, "{heading}")?;
            }
            f.write_str(&lines)?;
            last_heading = heading;
        }
        Ok(())
    }
}
