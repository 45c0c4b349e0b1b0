//! A claim, and the one rule for what a caller may do with it.
//!
//! The log has the [`Holder`]. One local row has the rest: the lease, and the session that is tied to the claim.
//!
//! What that session means depends on its [`Tie`], and on whether it is still there:
//!
//! | Tie          | Live                         | Ended cleanly    | Gone                                 |
//! |--------------|------------------------------|------------------|--------------------------------------|
//! | `Owns`       | the claim is the session's   | it is its name's | it is free, or adoptable in its tree |
//! | `WorksOn`    | it keeps other sessions out  | it is its name's | it is its name's, and in the inbox   |
//! | `KeepsAlive` | it only renews the lease     | nothing          | nothing                              |
//!
//! While a session that owns it or works on it is at a usage limit, the claim keeps nobody else from claiming the task.

pub mod holder;
pub mod lease;
pub mod refusal;
#[cfg(test)]
mod tests;

use strum::{EnumString, IntoStaticStr};

use self::holder::Holder;
use self::lease::Lease;
use super::TaskId;
use super::caller::{Caller, CallerSession};
use super::session::{Liveness, Session};
use super::time::Time;

/// A claim as it stands now, seen from one work tree.
#[derive(Clone, Debug)]
pub struct Claim {
    pub task: TaskId,
    pub holder: Holder,
    pub lease: Lease,
    /// Whether the lease and its grace period have both run out.
    pub has_lapsed: bool,
    pub renewed: Time,
    pub tied: Option<TiedSession>,
    /// Whether it was made by `assign`, and its holder has not claimed it since.
    pub is_assigned: bool,
    /// Whether it was made in this work tree, or the session that made it has moved here.
    pub is_here: bool,
    pub is_on_this_machine: bool,
}

#[derive(Clone, Debug)]
pub struct TiedSession {
    pub tie: Tie,
    /// With its liveness as of now.
    pub session: Session,
}

/// What a session has to do with a claim. With any tie, its hooks renew the lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Tie {
    /// It made the claim, adopted it, or had it assigned.
    Owns,
    /// The claim belongs to a name. The session goes by that name, or has written to the task.
    WorksOn,
    /// The claim belongs to the only name in the session's work tree, so it may be the session's.
    KeepsAlive,
}

/// How a claim stands to a caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// The caller holds it.
    Mine,
    /// The caller may carry on with it. A session's first write or claim makes it that session's.
    Adoptable,
    /// Someone else holds it.
    Rival,
    /// Its holder is gone or limited, or has let it lapse. The caller may take it, but only by claiming it.
    Free,
}

impl Relation {
    pub fn may_write(self) -> bool {
        matches!(self, Self::Mine | Self::Adoptable)
    }
}

impl Claim {
    pub fn relation_to(&self, caller: &Caller) -> Relation {
        match (&caller.session, self.owning_session()) {
            (None, _) => self.relation_to_shell(caller),
            (Some(_), Some(owner)) => self.relation_of_owned(caller, owner),
            (Some(session), None) => self.relation_of_named(caller, session),
        }
    }

    /// With no session, a caller is known only by its work tree, and by its name if it gives one.
    fn relation_to_shell(&self, caller: &Caller) -> Relation {
        if !self.is_here || !self.fits_name_of(caller) {
            return self.relation_to_stranger();
        }
        if self.is_gone() { Relation::Adoptable } else { Relation::Mine }
    }

    /// For a claim that belongs to a session. Another session is a rival, even under the same name.
    fn relation_of_owned(&self, caller: &Caller, owner: &Session) -> Relation {
        let is_owner = caller.is_session_name(&owner.name);
        if is_owner && (self.fits_name_of(caller) || gives_session_name(caller)) {
            return Relation::Mine;
        }
        if self.is_gone() && self.is_here {
            return Relation::Adoptable;
        }
        self.relation_to_stranger()
    }

    /// For a claim that belongs to a name in a work tree.
    fn relation_of_named(&self, caller: &Caller, session: &CallerSession) -> Relation {
        if !self.is_here {
            return self.relation_to_stranger();
        }
        let worker = self.live_worker();
        let is_worker = worker.is_some_and(|worker| caller.is_session_name(&worker.name));
        // The name is what the claim belongs to, so `--as alice` is let in whoever else works on alice's task.
        if caller.name.as_ref().is_some_and(|name| self.holder.is_named(name)) {
            return if is_worker { Relation::Mine } else { Relation::Adoptable };
        }
        // `--as bob` says that the caller is someone else.
        if caller.name.is_some() && !gives_session_name(caller) {
            return self.relation_to_stranger();
        }
        if is_worker {
            return Relation::Mine;
        }
        // A claim under the session's own name would take the task, so it must have been left for that session.
        let is_racing = caller.name.is_some() && !self.was_left_for(session);
        if worker.is_some() || is_racing { self.relation_to_stranger() } else { Relation::Adoptable }
    }

    fn relation_to_stranger(&self) -> Relation {
        if self.is_gone() || self.is_limited() || self.has_lapsed { Relation::Free } else { Relation::Rival }
    }

    fn fits_name_of(&self, caller: &Caller) -> bool {
        caller.name.as_ref().is_none_or(|name| self.holder.is_named(name))
    }

    /// An agent that claims for itself while the session runs may be racing it, and only one of them may win.
    /// Any other claim of a name was left for whoever works here next.
    fn was_left_for(&self, session: &CallerSession) -> bool {
        let had_a_session = self.tied.as_ref().is_some_and(|tied| tied.tie != Tie::KeepsAlive);
        self.is_assigned || had_a_session || self.holder.since < session.began
    }

    /// The session that is tied to it in any way.
    pub fn session(&self) -> Option<&Session> {
        self.tied.as_ref().map(|tied| &tied.session)
    }

    fn session_that(&self, tie: Tie) -> Option<&Session> {
        let tied = self.tied.as_ref()?;
        if tied.tie == tie { Some(&tied.session) } else { None }
    }

    /// The session that made it, adopted it or had it assigned, even if that has ended.
    pub fn claiming_session(&self) -> Option<&Session> {
        self.session_that(Tie::Owns)
    }

    /// The session that it belongs to. Once that has ended cleanly, the claim belongs to its name.
    pub fn owning_session(&self) -> Option<&Session> {
        self.claiming_session().filter(|owner| owner.liveness != Liveness::Ended)
    }

    /// The session that works on a name's claim, while it is there.
    pub fn live_worker(&self) -> Option<&Session> {
        self.session_that(Tie::WorksOn).filter(|worker| worker.liveness == Liveness::Live)
    }

    /// The session that keeps other sessions out.
    pub fn session_at_work(&self) -> Option<&Session> {
        self.owning_session().or(self.live_worker())
    }

    /// Whether the session that it belongs to has died.
    pub fn is_gone(&self) -> bool {
        self.owning_session().is_some_and(|owner| owner.liveness == Liveness::Gone)
    }

    /// Whether the session that owned it or worked on it has stopped at a usage limit. A task that waits for a person
    /// loses nothing by that.
    pub fn is_limited(&self) -> bool {
        let session = self.claiming_session().or(self.session_that(Tie::WorksOn));
        self.lease != Lease::Suspended && session.is_some_and(|session| session.limit.is_some())
    }

    /// The session that owned it or worked on it, if that has died. A name's claim stays the name's even so,
    /// because a script may be about to start another agent.
    pub fn dead_session(&self) -> Option<&Session> {
        let session = self.claiming_session().or(self.session_that(Tie::WorksOn))?;
        if session.liveness == Liveness::Gone { Some(session) } else { None }
    }

    /// Whether the session that owned it or worked on it has ended or died.
    pub fn has_lost_its_session(&self) -> bool {
        let session = self.claiming_session().or(self.session_that(Tie::WorksOn));
        session.is_some_and(|session| session.liveness != Liveness::Live)
    }

    /// Whether its session only takes it for its own.
    pub fn is_guessed(&self) -> bool {
        self.session_that(Tie::KeepsAlive).is_some()
    }

    /// Whether it was assigned to a name, and nothing has been seen of that agent since.
    pub fn awaits_its_holder(&self) -> bool {
        self.is_assigned && self.tied.is_none() && self.renewed <= self.holder.since
    }

    /// The work tree in which the work goes on.
    pub fn tree(&self) -> &str {
        match self.owning_session() {
            Some(owner) => &owner.tree,
            None => &self.holder.tree,
        }
    }
}

fn gives_session_name(caller: &Caller) -> bool {
    caller.name.as_ref().is_some_and(|name| caller.is_session_name(name))
}
