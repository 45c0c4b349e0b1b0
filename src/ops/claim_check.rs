//! The claim check: only its holder may change a claimed task. So a worker that wakes after its task was
//! reclaimed cannot overwrite the new holder's work.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::config;
use crate::model::index_row::TaskIndexRow;
use crate::model::lease::{Holder, Lease, LeaseSettings};
use crate::model::time::Time;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::store::{Reader, Tx};

/// Checks any number of claims on behalf of one actor.
pub struct ClaimCheck<'r> {
    reader: &'r Reader<'r>,
    origin: String,
    /// Read when first needed. The usual check, whether the actor is the holder, does not need it.
    leases: OnceCell<Result<Leases>>,
}

struct Leases {
    settings: LeaseSettings,
    renewals: BTreeMap<TaskId, Time>,
}

impl<'r> ClaimCheck<'r> {
    pub fn new(reader: &'r Reader<'r>) -> Result<Self> {
        Ok(Self { reader, origin: reader.origin()?, leases: OnceCell::new() })
    }

    pub fn lease(&self, id: TaskId, holder: &Holder) -> Result<Lease> {
        if holder.origin != self.origin {
            return Ok(Lease::Elsewhere);
        }
        let read = || {
            Ok(Leases { settings: config::lease_settings(self.reader)?, renewals: self.reader.renewals()? })
        };
        let Leases { settings, renewals } = self.leases.get_or_init(read).as_ref().map_err(Error::clone)?;
        Ok(Lease::granted(holder, renewals.get(&id).copied(), *settings))
    }

    /// Whether the task is claimed, and its lease and grace period have both run out.
    pub fn has_lapsed(&self, task: &TaskIndexRow) -> Result<bool> {
        let Some(holder) = &task.state.holder else { return Ok(false) };
        Ok(self.lease(task.id, holder)?.has_lapsed(self.reader.now))
    }

    /// Whether the claim was made in the actor's work tree.
    pub fn is_here(&self, holder: &Holder) -> bool {
        // It cannot fail, because `new` has read the origin already.
        self.reader.is_here(&holder.origin, &holder.host, &holder.tree) == Ok(true)
    }

    /// Whether an actor here, under this name or under none, is the holder.
    pub fn is_holder(&self, holder: &Holder, name: Option<&str>) -> bool {
        self.is_here(holder) && name.is_none_or(|name| holder.is_named(name))
    }

    /// `alice`, with where she works if that is not here.
    pub fn describe(&self, holder: &Holder) -> String {
        let Holder { name, tree, host, origin, .. } = holder;
        let described = match self.is_here(holder) {
            true => name.clone(),
            false if *origin == self.origin && *host == self.reader.actor.host => format!("{name} in {tree}"),
            false => format!("{name} in {tree} on {host}"),
        };
        text::one_line(&described).into_owned()
    }

    pub fn refusal(&self, id: TaskId, holder: &Holder) -> Result<Error> {
        let held = format!("task {id} is held by {}", self.describe(holder));
        let (now, zone) = (self.reader.now, self.reader.zone());
        Ok(match self.lease(id, holder)? {
            Lease::Elsewhere => {
                Kind::Busy.because(held, format!("take it over with `crumbfs assign {id} NAME`"))
            }
            lease if lease.has_lapsed(now) => Kind::Busy.because(
                format!("{held}, whose lease has run out"),
                "claim it first: write your name to its owner",
            ),
            Lease::Local { grace_ends, .. } => Kind::Busy.because(
                format!(
                    "{held}, whose lease and grace period last until {}",
                    grace_ends.format("%H:%M", zone)
                ),
                "take another task from ready",
            ),
        })
    }
}

/// Refuses a writer who is not the holder of a claimed task.
pub fn check(tx: &Tx, task: &TaskIndexRow) -> Result<()> {
    check_as(tx, task, tx.name())
}

pub fn check_as(reader: &Reader, task: &TaskIndexRow, name: Option<&str>) -> Result<()> {
    let Some(holder) = &task.state.holder else { return Ok(()) };
    let claims = ClaimCheck::new(reader)?;
    if claims.is_holder(holder, name) { Ok(()) } else { Err(claims.refusal(task.id, holder)?) }
}
