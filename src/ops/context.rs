//! Context keys. One named `task_#N_…` belongs to task N: it is fenced by its claim and dies with it.

use globset::GlobBuilder;

use super::{Mode, fence, status, task};
use crate::model::card::Card;
use crate::model::change::{Cell, Scope};
use crate::model::graph::{self, Standing};
use crate::model::name::{self, PROGRESS};
use crate::model::state::Status;
use crate::model::{Kind, Result, TaskId, text};
use crate::store::{Reader, Tx};

pub fn breadcrumb(id: TaskId) -> Cell {
    Scope::Context.cell(name::task_key(id, PROGRESS))
}

/// Checks that a writer under this name may save the key. Gives its task, if it has one.
pub fn check_writable(reader: &Reader, key: &str, writer: Option<&str>) -> Result<Option<Card>> {
    name::check_lasting(key)?;
    let Some(card) = owning_task(reader, key)? else { return Ok(None) };
    if !card.is_outstanding() {
        let cause = format!("task {} is {}, so it takes no new key", card.id, card.state.status.name());
        let fix =
            if card.state.archived { "restore it first" } else { "write to its notes, or reopen it first" };
        return Err(Kind::Forbidden.because(cause, fix));
    }
    fence::check_as(reader, &card, writer)?;
    Ok(Some(card))
}

fn owning_task(reader: &Reader, key: &str) -> Result<Option<Card>> {
    name::split_key(key).map_or(Ok(None), |(id, _)| reader.card(id))
}

/// Saving a breadcrumb also renews its task's lease, or starts a task that has never been claimed.
pub fn save(tx: &mut Tx, key: &str, bytes: &[u8], mode: Mode) -> Result<()> {
    let cell = Scope::Context.cell(key);
    let Some(card) = check_writable(tx, key, tx.name())?.filter(|card| cell == breadcrumb(card.id)) else {
        return task::save_bytes(tx, &cell, bytes, mode, false);
    };
    let starts = card.state.status == Status::Open
        && !card.state.was_claimed
        && !bytes.is_empty()
        && tx.stat(&cell)?.is_none_or(|stat| stat.size == 0)
        && graph::standing(&**tx, &card, tx.now)? == Standing::Open;
    task::save_bytes(tx, &cell, bytes, mode, true)?;
    if starts {
        tx.event("started", format!("#{}", card.id));
        status::put(tx, card.id, &card.state.with_status(Status::InProgress, None))?;
    }
    if card.state.holder.is_some() { tx.renew_lease(card.id) } else { Ok(()) }
}

pub fn check_deletable(reader: &Reader, key: &str, writer: Option<&str>) -> Result<()> {
    owning_task(reader, key)?.map_or(Ok(()), |card| fence::check_as(reader, &card, writer))
}

pub fn delete(tx: &mut Tx, key: &str) -> Result<()> {
    check_deletable(tx, key, tx.name())?;
    task::delete_bytes(tx, &Scope::Context.cell(key))
}

/// The keys that match a glob.
pub fn matching(reader: &Reader, pattern: &str) -> Result<Vec<String>> {
    let glob = GlobBuilder::new(pattern).backslash_escape(true).build().map_err(|error| {
        let cause = format!("{} is not a glob: {}", text::quote(pattern), error.kind());
        Kind::Invalid.because(cause, r"use * ? and [a-z], and \ before one that means itself")
    })?;
    let literal = &pattern[..pattern.find(['*', '?', '[', '{', '\\', '\0']).unwrap_or(pattern.len())];
    let set = globset::GlobSetBuilder::new().add(glob).build();
    let set = set.map_err(|_| Kind::TooLarge.because("the glob is too complex", "use a simpler one"))?;
    Ok(reader.names(Scope::Context, literal)?.into_iter().filter(|key| set.is_match(key)).collect())
}

pub fn delete_matching(tx: &mut Tx, pattern: &str) -> Result<Vec<String>> {
    let keys = matching(tx, pattern)?;
    keys.iter().try_for_each(|key| delete(tx, key))?;
    Ok(keys)
}
