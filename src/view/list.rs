//! The tasks that match a filter.

use super::line::Lines;
use crate::model::card::Card;
use crate::model::field::Field;
use crate::model::graph::{Board, Standing};
use crate::model::state::Status;
use crate::model::{Result, text};
use crate::ops::task;
use crate::store::{Reader, Stage};

/// Values are as the user wrote them. With no status and no flag, only outstanding tasks match.
#[derive(Debug, Default)]
pub struct Filter {
    pub statuses: Vec<String>,
    pub labels: Vec<String>,
    pub kind: Option<String>,
    pub priority: Option<String>,
    pub owner: Option<String>,
    pub parent: Option<String>,
    pub all: bool,
    pub archived: bool,
}

impl Filter {
    pub fn apply(&self, reader: &Reader) -> Result<Lines> {
        let parse =
            |field: Field, written: Option<&str>| field.parse(written.unwrap_or_default(), reader.zone());
        let labels = parse(Field::Labels, Some(&self.labels.join(",")))?;
        let (kind, priority) = (
            parse(Field::Type, self.kind.as_deref())?.pop(),
            parse(Field::Priority, self.priority.as_deref())?.pop(),
        );
        let parent =
            self.parent.as_ref().map(|parent| task::lookup(reader, parent)).transpose()?.map(|card| card.id);
        let wants_waiting = self.statuses.iter().any(|word| text::fold(word) == "waiting");
        let words = self.statuses.iter().filter(|word| text::fold(word) != "waiting");
        let statuses: Vec<Status> = words.map(|word| Ok(Status::parse(word)?.0)).collect::<Result<_>>()?;

        let wants_closed = self.all || self.archived || statuses.iter().any(|status| status.is_closed());
        let cards = reader.cards(if wants_closed { &Stage::ALL } else { &[Stage::Outstanding] })?;
        let board = Board::new(cards);
        let matches = |card: &&Card| {
            labels.iter().all(|label| card.labels.contains(label))
                && (kind.is_none() || card.kind == kind)
                && priority.as_ref().is_none_or(|priority| card.priority.to_string() == *priority)
                && (parent.is_none() || card.parent == parent)
                && self
                    .owner
                    .as_ref()
                    .is_none_or(|name| card.state.holder.as_ref().is_some_and(|holder| holder.is_named(name)))
                && (card.state.archived || !self.archived)
        };
        let mut lines = Lines::of(reader, &board, board.cards().iter().filter(matches))?;
        lines.0.retain(|line| match line.standing {
            _ if self.statuses.is_empty() => true,
            // As in the roster's header, a waiting task counts as blocked.
            Standing::Waiting => wants_waiting || statuses.contains(&Status::Blocked),
            Standing::Paused => statuses.contains(&Status::Paused),
            _ => statuses.contains(&line.status),
        });
        Ok(lines)
    }
}
