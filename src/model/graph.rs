//! Waiting, readiness and loops. Every walk tolerates a cycle, since an import or a merge can bring one.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::card::Card;
use super::state::Status;
use super::time::Time;
use super::{Result, TaskId};

/// Where the rules find tasks: the store for one task, a [`Board`] for all of them.
pub trait Tasks {
    fn find(&self, id: TaskId) -> Result<Option<Cow<'_, Card>>>;
    fn children(&self, id: TaskId) -> Result<Vec<TaskId>>;
}

/// Tasks held in memory, usually the outstanding ones.
pub struct Board {
    cards: Vec<Card>,
    places: HashMap<TaskId, usize>,
    children: HashMap<TaskId, Vec<TaskId>>,
}

impl Board {
    pub fn new(mut cards: Vec<Card>) -> Self {
        cards.sort_by_key(Card::roster_order);
        let places = cards.iter().enumerate().map(|(place, card)| (card.id, place)).collect();
        let mut children: HashMap<TaskId, Vec<TaskId>> = HashMap::new();
        for (parent, child) in cards.iter().filter_map(|card| Some((card.parent?, card.id))) {
            children.entry(parent).or_default().push(child);
        }
        Self { cards, places, children }
    }

    /// In the roster's order.
    pub fn cards(&self) -> &[Card] {
        &self.cards
    }

    pub fn into_cards(self) -> Vec<Card> {
        self.cards
    }

    /// One for each of [`cards`](Self::cards).
    pub fn standings(&self, now: Time) -> Result<Vec<Standing>> {
        self.cards.iter().map(|card| standing(self, card, now)).collect()
    }

    pub fn get(&self, id: TaskId) -> Option<&Card> {
        self.cards.get(*self.places.get(&id)?)
    }
}

impl Tasks for Board {
    fn find(&self, id: TaskId) -> Result<Option<Cow<'_, Card>>> {
        Ok(self.get(id).map(Cow::Borrowed))
    }

    fn children(&self, id: TaskId) -> Result<Vec<TaskId>> {
        Ok(self.children.get(&id).cloned().unwrap_or_default())
    }
}

/// A status as it is shown, with what is derived folded in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Open,
    InProgress,
    Waiting,
    Blocked,
    Paused,
    Done,
    Cancelled,
}

impl Standing {
    pub const ALL: [Self; 7] = [
        Self::Open,
        Self::InProgress,
        Self::Waiting,
        Self::Blocked,
        Self::Paused,
        Self::Done,
        Self::Cancelled,
    ];

    pub fn glyph(self) -> char {
        match self {
            Self::Open => '○',
            Self::InProgress => '◐',
            Self::Waiting => '⛔',
            Self::Blocked => '⊘',
            Self::Paused => '⏸',
            Self::Done => '✓',
            Self::Cancelled => '✗',
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::InProgress => "in-progress",
            Self::Waiting => "waiting",
            Self::Blocked => "blocked",
            Self::Paused => "paused",
            Self::Done => "done",
            Self::Cancelled => "cancelled",
        }
    }
}

pub fn standing(tasks: &impl Tasks, card: &Card, now: Time) -> Result<Standing> {
    Ok(match card.state.status {
        _ if is_paused(card, now) => Standing::Paused,
        Status::Open | Status::InProgress if !unmet_needs(tasks, card)?.is_empty() => Standing::Waiting,
        Status::Open => Standing::Open,
        Status::InProgress => Standing::InProgress,
        Status::Blocked => Standing::Blocked,
        Status::Paused => Standing::Paused,
        Status::Done => Standing::Done,
        Status::Cancelled => Standing::Cancelled,
    })
}

fn is_paused(card: &Card, now: Time) -> bool {
    let status = card.state.status;
    status == Status::Paused || status == Status::Open && card.defer_until.is_some_and(|until| now < until)
}

/// Whether the task can be taken now. `has_lapsed` says that its claim is past its grace.
pub fn is_ready(tasks: &impl Tasks, card: &Card, has_lapsed: bool, now: Time) -> Result<bool> {
    let is_free = card.state.status == Status::Open || card.state.status == Status::InProgress && has_lapsed;
    Ok(is_free
        && card.gist.is_some()
        && card.kind.as_deref() != Some("epic")
        && !is_paused(card, now)
        && unmet_needs(tasks, card)?.is_empty()
        && !ancestors(tasks, card, Card::is_outstanding)?.iter().any(|ancestor| is_paused(ancestor, now))
        && outstanding(tasks, tasks.children(card.id)?)?.is_empty())
}

/// The outstanding tasks that hold this one back, its ancestors' needs included.
pub fn unmet_needs(tasks: &impl Tasks, card: &Card) -> Result<Vec<TaskId>> {
    outstanding(tasks, needs(tasks, card, Card::is_outstanding)?)
}

pub fn outstanding(tasks: &impl Tasks, ids: Vec<TaskId>) -> Result<Vec<TaskId>> {
    let mut found = Vec::new();
    for id in ids {
        if tasks.find(id)?.is_some_and(|card| card.is_outstanding()) {
            found.push(id);
        }
    }
    Ok(found)
}

/// Parent first, for as long as they count.
fn ancestors<'t>(
    tasks: &'t impl Tasks,
    card: &Card,
    counts: fn(&Card) -> bool,
) -> Result<Vec<Cow<'t, Card>>> {
    let (mut found, mut seen, mut next) = (Vec::new(), HashSet::new(), card.parent);
    while let Some(id) = next.filter(|id| *id != card.id && seen.insert(*id)) {
        let Some(parent) = tasks.find(id)?.filter(|parent| counts(parent)) else { break };
        next = parent.parent;
        found.push(parent);
    }
    Ok(found)
}

/// A task's own needs, and those of each ancestor that point outside that ancestor's subtree.
fn needs(tasks: &impl Tasks, card: &Card, counts: fn(&Card) -> bool) -> Result<Vec<TaskId>> {
    let mut all = card.needs.clone();
    for ancestor in ancestors(tasks, card, counts)? {
        for &need in &ancestor.needs {
            if !is_within(tasks, need, ancestor.id, counts)? && !all.contains(&need) {
                all.push(need);
            }
        }
    }
    Ok(all)
}

fn is_within(tasks: &impl Tasks, id: TaskId, root: TaskId, counts: fn(&Card) -> bool) -> Result<bool> {
    let Some(card) = tasks.find(id)? else { return Ok(false) };
    Ok(id == root || ancestors(tasks, &card, counts)?.iter().any(|ancestor| ancestor.id == root))
}

/// A loop of waiting that passes through this task or one of its descendants. Closed tasks count, since
/// any of them can be reopened.
pub fn loop_through(tasks: &impl Tasks, id: TaskId) -> Result<Option<Vec<TaskId>>> {
    for found in loops(tasks, [id])? {
        for &member in &found {
            if is_within(tasks, member, id, |_| true)? {
                return Ok(Some(found));
            }
        }
    }
    Ok(None)
}

/// Loops that can be reached from these tasks. A task waits for its needs and for its children.
pub fn loops(tasks: &impl Tasks, from: impl IntoIterator<Item = TaskId>) -> Result<Vec<Vec<TaskId>>> {
    /// Enough to report; a dense tangle has far more.
    const MOST: usize = 100;
    let awaited = |id: TaskId| -> Result<Vec<TaskId>> {
        let Some(card) = tasks.find(id)? else { return Ok(Vec::new()) };
        Ok([needs(tasks, &card, |_| true)?, tasks.children(id)?].concat())
    };
    // A task maps to its depth while it is on the path, and to `None` once it is finished.
    let mut depths: HashMap<TaskId, Option<usize>> = HashMap::new();
    let mut path: Vec<(TaskId, Vec<TaskId>)> = Vec::new();
    let (mut found, mut roots) = (Vec::new(), from.into_iter());
    while found.len() < MOST {
        let next = match path.last_mut() {
            Some((_, rest)) => rest.pop(),
            None => roots.next(),
        };
        match next.map(|id| (id, depths.get(&id))) {
            Some((id, None)) => {
                depths.insert(id, Some(path.len()));
                path.push((id, awaited(id)?));
            }
            Some((_, Some(Some(depth)))) => found.push(path[*depth..].iter().map(|step| step.0).collect()),
            Some((_, Some(None))) => {}
            None => {
                let Some((id, _)) = path.pop() else { break };
                depths.insert(id, None);
            }
        }
    }
    Ok(found)
}

/// `#1 → #2 → #1`.
pub fn describe_loop(members: &[TaskId]) -> String {
    let steps = super::text::join(members.iter().chain(members.first()).map(|id| format!("#{id}")), " → ");
    super::text::shorten(&steps, 200).into_owned()
}
