//! One task as a line of a checklist. This is also a task's shape in JSON.

use std::fmt;

use serde::Serialize;

use crate::model::breadcrumb::Breadcrumb;
use crate::model::card::Card;
use crate::model::graph::{self, Board, Standing, Tasks};
use crate::model::state::Status;
use crate::model::time::{Span, Time};
use crate::model::{Result, TaskId, text};
use crate::ops::{claim, context};
use crate::store::Reader;

#[derive(Debug, Serialize)]
pub struct Line {
    pub id: TaskId,
    pub alias: Option<String>,
    pub gist: String,
    pub status: Status,
    pub reason: Option<String>,
    pub standing: Standing,
    pub archived: bool,
    pub owner: Option<String>,
    pub estimate_minutes: Option<u32>,
    pub priority: u8,
    pub sequence: Option<i64>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub labels: Vec<String>,
    pub defer_until: Option<Time>,
    pub needs: Vec<TaskId>,
    pub parent: Option<TaskId>,
    pub discovered_from: Vec<TaskId>,
    pub related: Vec<TaskId>,
    /// From the breadcrumb of a task in progress.
    pub subtasks: Option<String>,
}

impl Line {
    pub fn new(reader: &Reader, tasks: &impl Tasks, card: &Card) -> Result<Self> {
        Self::from_card(reader, card.clone(), graph::standing(tasks, card, reader.now)?)
    }

    fn from_card(reader: &Reader, card: Card, standing: Standing) -> Result<Self> {
        const SUBTASKS_BYTES: usize = 4000;
        let breadcrumb = match card.state.status {
            Status::InProgress => reader.value(&context::breadcrumb(card.id))?,
            _ => None,
        };
        let subtasks = breadcrumb
            .map(|bytes| text::shorten(&Breadcrumb::parse(&bytes).subtasks, SUBTASKS_BYTES).into_owned());
        Ok(Self {
            id: card.id,
            gist: match card.gist {
                Some(gist) => gist,
                None => card.title().to_owned(),
            },
            alias: card.alias,
            status: card.state.status,
            reason: card.state.reason,
            standing,
            archived: card.state.archived,
            owner: card.state.holder.map(|holder| holder.name),
            estimate_minutes: card.estimate.map(|span| span.0 / 60),
            priority: card.priority,
            sequence: card.sequence,
            kind: card.kind,
            labels: card.labels,
            defer_until: card.defer_until,
            needs: card.needs,
            parent: card.parent,
            discovered_from: card.discovered_from,
            related: card.related,
            subtasks: subtasks.filter(|subtasks| !subtasks.is_empty()),
        })
    }
}

/// `«#41» ◐ Add request signing — est 1h 30m`.
impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "«#{}» {} {}", self.id, self.standing.glyph(), text::one_line(&self.gist))?;
        self.estimate_minutes.map_or(Ok(()), |minutes| write!(f, " — est {}", Span::minutes(minutes)))
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Lines(pub Vec<Line>);

impl Lines {
    pub fn of<'c>(
        reader: &Reader,
        tasks: &impl Tasks,
        cards: impl IntoIterator<Item = &'c Card>,
    ) -> Result<Self> {
        cards.into_iter().map(|card| Line::new(reader, tasks, card)).collect::<Result<_>>().map(Self)
    }

    /// The whole board, which is used up so that nothing need be copied.
    pub fn of_board(reader: &Reader, board: Board) -> Result<Self> {
        let standings = board.standings(reader.now)?;
        let mut lines = Vec::with_capacity(standings.len());
        for (card, standing) in board.into_cards().into_iter().zip(standings) {
            lines.push(Line::from_card(reader, card, standing)?);
        }
        Ok(Self(lines))
    }

    /// These tasks, in the roster's order, leaving out any that is gone.
    pub fn of_ids(reader: &Reader, ids: &[TaskId]) -> Result<Self> {
        let mut cards: Vec<Card> =
            ids.iter().filter_map(|id| reader.card(*id).transpose()).collect::<Result<_>>()?;
        cards.sort_by_key(Card::roster_order);
        Self::of(reader, reader, &cards)
    }

    pub fn ready(reader: &Reader, limit: usize) -> Result<Self> {
        Self::ready_on(reader, &reader.board()?, limit)
    }

    pub fn ready_on(reader: &Reader, board: &Board, limit: usize) -> Result<Self> {
        Self::of(reader, board, claim::ready(reader, board)?.into_iter().take(limit))
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for line in &self.0 {
            writeln!(f, "- {line}")?;
            if let Some(subtasks) = &line.subtasks {
                writeln!(f, "  SUBTASKS: {}", text::one_line(subtasks))?;
            }
        }
        Ok(())
    }
}
