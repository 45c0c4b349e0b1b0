//! The claim check: only its holder may change a claimed task. So a worker that wakes after its task was
//! reclaimed cannot overwrite the new holder's work.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use crate::model::claim::lease::{Holder, Lease, LeaseSettings, is_same_name};
use crate::model::session::{Liveness, Session, SessionClaim};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::time::{Span, Time};
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::ops::config;
use crate::ops::session::identity;
use crate::store::Reader;

/// Checks any number of claims on behalf of one caller.
pub struct ClaimCheck<'r> {
    reader: &'r Reader<'r>,
    origin: String,
    /// Each session has its liveness as of now.
    sessions: BTreeMap<TaskId, SessionClaim>,
    /// Read when first needed. The usual check, whether the caller is the holder, does not need it.
    leases: OnceCell<Result<Leases>>,
}

struct Leases {
    settings: LeaseSettings,
    renewals: BTreeMap<TaskId, Time>,
}

impl<'r> ClaimCheck<'r> {
    pub fn new(reader: &'r Reader<'r>) -> Result<Self> {
        Self::of(reader, reader.session_claims()?)
    }

    /// For this task's claim alone. Its cost does not grow with the number of other claims.
    pub fn of_task(reader: &'r Reader<'r>, id: TaskId) -> Result<Self> {
        Self::of(reader, reader.session_claim(id)?.map(|claim| (id, claim)).into_iter().collect())
    }

    fn of(reader: &'r Reader<'r>, mut sessions: BTreeMap<TaskId, SessionClaim>) -> Result<Self> {
        for SessionClaim { session, .. } in sessions.values_mut() {
            session.liveness = identity::liveness(reader, session);
            if session.liveness != Liveness::Live
                && let Some(child) = live_child(reader, session)?
            {
                *session = child;
            }
        }
        Ok(Self { reader, origin: reader.origin()?, sessions, leases: OnceCell::new() })
    }

    /// How a session is tied to this claim, if one is.
    pub fn session_claim(&self, id: TaskId, holder: &Holder) -> Option<&SessionClaim> {
        self.sessions.get(&id).filter(|claim| claim.since == holder.since && holder.origin == self.origin)
    }

    /// The session that the claim belongs to. Once that has ended cleanly, the claim belongs to its name.
    pub fn owner(&self, id: TaskId, holder: &Holder) -> Option<&Session> {
        let claim = self.session_claim(id, holder)?;
        (claim.owns && claim.session.liveness != Liveness::Ended).then_some(&claim.session)
    }

    pub fn is_gone(&self, id: TaskId, holder: &Holder) -> bool {
        self.owner(id, holder).is_some_and(|owner| owner.liveness == Liveness::Gone)
    }

    /// Whether there is a live session of this name.
    pub fn is_live(&self, session: Option<&str>) -> Result<bool> {
        let session = session.map(|name| self.reader.session(name)).transpose()?.flatten();
        Ok(session.is_some_and(|session| identity::liveness(self.reader, &session) == Liveness::Live))
    }

    pub fn lease(&self, task: &TaskIndexRow, holder: &Holder) -> Result<Lease> {
        let id = task.id;
        if self.reader.request(task)?.is_some() {
            return Ok(Lease::Suspended);
        }
        if holder.origin != self.origin {
            return Ok(Lease::Elsewhere);
        }
        let read = || {
            Ok(Leases { settings: config::lease_settings(self.reader)?, renewals: self.reader.renewals()? })
        };
        let Leases { settings, renewals } = self.leases.get_or_init(read).as_ref().map_err(Error::clone)?;
        let busy =
            self.session_claim(id, holder).and_then(|claim| claim.session.busy_until(&self.reader.moment()));
        // The grace period is for a holder that may only be slow.
        let grace = if self.is_gone(id, holder) { Span(0) } else { settings.grace };
        Ok(Lease::granted(holder, renewals.get(&id).copied().max(busy), LeaseSettings { grace, ..*settings }))
    }

    /// Whether the task is claimed, and its lease and grace period have both run out.
    pub fn has_lapsed(&self, task: &TaskIndexRow) -> Result<bool> {
        let Some(holder) = &task.state.holder else { return Ok(false) };
        Ok(self.lease(task, holder)?.has_lapsed(self.reader.now))
    }

    /// Whether the claim was made in the caller's work tree, or its session has moved there.
    pub fn is_here(&self, id: TaskId, holder: &Holder) -> bool {
        let moved_to =
            self.session_claim(id, holder).filter(|claim| claim.owns).map(|claim| &claim.session.tree);
        // It cannot fail, because `new` has read the origin already.
        let is_here = |tree: &String| self.reader.is_here(&holder.origin, &holder.host, tree) == Ok(true);
        is_here(&holder.tree) || moved_to.is_some_and(is_here)
    }

    /// Whether the claim belongs to the caller's session, or to one that it acts for.
    pub fn is_own(&self, id: TaskId, holder: &Holder) -> bool {
        let both = self.owner(id, holder).zip(self.reader.caller.session.as_ref());
        both.is_some_and(|(owner, session)| session.acts_for.contains(&owner.name))
    }

    /// Whether the caller, under this name or under none, is the holder.
    pub fn is_holder(&self, id: TaskId, holder: &Holder, name: Option<&str>) -> bool {
        let is_named = name.is_none_or(|name| holder.is_named(name));
        match (self.owner(id, holder), &self.reader.caller.session) {
            (Some(_), Some(_)) => self.is_own(id, holder) && (is_named || self.is_session_name(name)),
            _ => is_named && self.is_here(id, holder),
        }
    }

    /// Whether this name stands for the caller's session, and so is no label of the user's choice.
    pub fn is_session_name(&self, name: Option<&str>) -> bool {
        let mut names = self.reader.caller.session.iter().flat_map(|session| &session.acts_for);
        names.any(|own| name.is_some_and(|name| is_same_name(own, name)))
    }

    /// Whether a session in this work tree made the claim and ended cleanly, and no rival works on it. Each
    /// turn of a loop is a new session, with a new name.
    pub fn was_left_by_ended_session(&self, id: TaskId, holder: &Holder) -> Result<bool> {
        let Some(tie) = self.session_claim(id, holder) else { return Ok(false) };
        let is_rival =
            tie.session.liveness == Liveness::Live && !self.is_session_name(Some(&tie.session.name));
        let was_made_by_session = tie.owns || self.reader.session(&holder.name)?.is_some();
        Ok(was_made_by_session && !is_rival && self.is_holder(id, holder, None))
    }

    /// Whether the caller is a session in the work tree of a holder that is gone.
    pub fn may_adopt(&self, id: TaskId, holder: &Holder) -> bool {
        self.reader.caller.session.is_some() && self.is_gone(id, holder) && self.is_here(id, holder)
    }

    pub fn may_write(&self, id: TaskId, holder: &Holder, name: Option<&str>) -> bool {
        self.is_holder(id, holder, name) || self.may_adopt(id, holder)
    }

    /// `alice`, with her session, and where she works if that is not here.
    pub fn describe(&self, id: TaskId, holder: &Holder) -> String {
        let name = text::as_name(&holder.name);
        let tree = text::as_place(&holder.tree);
        let is_on_this_machine = holder.origin == self.origin && holder.host == self.reader.caller.host;
        let session = self.owner(id, holder).map_or(String::new(), |owner| {
            let liveness = <&str>::from(owner.liveness);
            match holder.is_named(&owner.name) {
                true => format!(" ({liveness} session)"),
                false => format!(" ({liveness} session {})", owner.name),
            }
        });
        let place = match self.is_here(id, holder) {
            true => String::new(),
            false if is_on_this_machine => format!(" in {tree}"),
            false => format!(" in {tree} on {}", text::as_name(&holder.host)),
        };
        format!("{name}{session}{place}")
    }

    /// The error for a caller, under this name or under none, who is not the holder.
    pub fn refusal(&self, task: &TaskIndexRow, holder: &Holder, name: Option<&str>) -> Result<Error> {
        let id = task.id;
        let held = format!("task {id} is held by {}", self.describe(id, holder));
        let session = self.reader.caller.session.as_ref();
        let name =
            name.or(session.map(|session| session.name.as_str())).map_or("NAME".into(), text::shell_word);
        let (claim, assign) =
            (format!("`crumbfs claim {id} --as {name}`"), format!("`crumbfs assign {id} {name}`"));
        Ok(match self.lease(task, holder)? {
            _ if self.is_gone(id, holder) => Kind::Busy.because(held, format!("take it with {claim}")),
            Lease::Suspended => Kind::Busy.because(
                format!("{held}, who waits for an answer or a review"),
                match session {
                    Some(_) => {
                        format!("take another task from ready, or reply with `crumbfs answer {id} TEXT`")
                    }
                    None => format!(
                        "reply with `crumbfs answer {id} TEXT`, or drop it with `crumbfs cancel {id} --force`"
                    ),
                },
            ),
            Lease::Elsewhere => Kind::Busy.because(held, format!("take it over with {assign}")),
            lease if lease.has_lapsed(self.reader.now) => Kind::Busy
                .because(format!("{held}, whose lease has run out"), format!("take it with {claim}")),
            Lease::Local { grace_ends, .. } => Kind::Busy.because(
                format!(
                    "{held}, whose lease and grace period last until {}",
                    grace_ends.format("%H:%M", self.reader.zone())
                ),
                format!(
                    "take another task from ready. If the holder has stopped, take this one with {assign}"
                ),
            ),
        })
    }
}

/// A session that an ended or dead one started, and that still acts for it.
fn live_child(reader: &Reader, parent: &Session) -> Result<Option<Session>> {
    let is_live_child = |child: &Session| {
        child.parent.as_ref() == Some(&parent.name) && identity::liveness(reader, child) == Liveness::Live
    };
    Ok(reader.live_sessions()?.into_iter().find(is_live_child))
}

/// Refuses a writer who is neither the holder of a claimed task nor a session that may adopt it.
pub fn check(reader: &Reader, task: &TaskIndexRow, name: Option<&str>) -> Result<()> {
    let Some(holder) = &task.state.holder else { return Ok(()) };
    let claims = ClaimCheck::of_task(reader, task.id)?;
    if claims.may_write(task.id, holder, name) {
        return Ok(());
    }
    Err(claims.refusal(task, holder, name)?)
}
