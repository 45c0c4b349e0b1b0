//! The relation, as a table of callers against claims.

use super::*;
use crate::model::time::Span;

const BEFORE: Time = Time(1000);
const SESSIONS_BEGAN: Time = Time(2000);
const AFTER: Time = Time(3000);

fn tied(tie: Tie, name: &str, liveness: Liveness) -> Option<TiedSession> {
    Some(TiedSession { tie, session: Session { name: name.into(), liveness, ..Session::default() } })
}

/// Held by `alice`, in this work tree.
fn claim(tied: Option<TiedSession>) -> Claim {
    let holder = Holder {
        name: "alice".into(),
        tree: "/main".into(),
        host: "laptop".into(),
        origin: "ours".into(),
        since: AFTER,
        lease: None,
    };
    Claim {
        task: TaskId::new(1).unwrap(),
        lease: Lease::Local { expires: AFTER.plus(Span(1)), grace_ends: AFTER.plus(Span(2)) },
        has_lapsed: false,
        renewed: AFTER,
        is_assigned: false,
        is_here: true,
        is_on_this_machine: true,
        holder,
        tied,
    }
}

fn caller(acts_for: &[&str], name: Option<&str>) -> Caller {
    let session = acts_for.first().map(|own| CallerSession {
        name: own.to_string(),
        acts_for: acts_for.iter().map(|name| name.to_string()).collect(),
        began: SESSIONS_BEGAN,
        ..CallerSession::default()
    });
    Caller { name: name.map(str::to_owned), session, ..Caller::default() }
}

#[test]
fn every_kind_of_caller_has_one_relation_to_every_kind_of_claim() {
    use Liveness::{Ended, Gone, Live};
    use Tie::{KeepsAlive, Owns, WorksOn};
    let callers = [
        // A shell: with no name, as alice, as bob.
        [caller(&[], None), caller(&[], Some("ALICE")), caller(&[], Some("bob"))].to_vec(),
        // Session `one`: with no name, under its own, as alice, as bob. Then a session that it started.
        [None, Some("one"), Some("alice"), Some("bob")].map(|name| caller(&["one"], name)).to_vec(),
        [caller(&["child", "one"], None)].to_vec(),
        // Session `two`, likewise.
        [None, Some("two"), Some("alice"), Some("bob")].map(|name| caller(&["two"], name)).to_vec(),
    ];
    let elsewhere = |claim| Claim { is_here: false, ..claim };
    let lapsed = |claim| Claim { has_lapsed: true, ..claim };
    let older = Claim { holder: Holder { since: BEFORE, ..claim(None).holder }, ..claim(None) };
    let table = [
        ("MMR MMMR M RRRR", "owned by a live session", claim(tied(Owns, "one", Live))),
        ("RRR MMMR M RRRR", "the same, elsewhere", elsewhere(claim(tied(Owns, "one", Live)))),
        ("MMF MMMF M FFFF", "the same, lapsed", lapsed(claim(tied(Owns, "one", Live)))),
        ("AAF MMMA M AAAA", "owned by a dead session", claim(tied(Owns, "one", Gone))),
        ("FFF MMMF M FFFF", "the same, elsewhere", elsewhere(claim(tied(Owns, "one", Gone)))),
        ("MMR AAAR A AAAR", "left by a session that ended", claim(tied(Owns, "one", Ended))),
        ("RRR RRRR R RRRR", "the same, elsewhere", elsewhere(claim(tied(Owns, "one", Ended)))),
        ("MMR AAAR A AAAR", "assigned to a name", Claim { is_assigned: true, ..claim(None) }),
        ("MMR AAAR A AAAR", "claimed by a name before the sessions began", older),
        ("MMR ARAR A ARAR", "claimed by a name while they ran", claim(None)),
        ("MMF AFAF A AFAF", "the same, lapsed", lapsed(claim(None))),
        ("RRR RRRR R RRRR", "the same, elsewhere", elsewhere(claim(None))),
        ("FFF FFFF F FFFF", "the same, elsewhere and lapsed", lapsed(elsewhere(claim(None)))),
        ("MMR ARAR A ARAR", "a name's, kept alive by a session", claim(tied(KeepsAlive, "one", Live))),
        ("MMR MMMR M RRAR", "a name's, worked on by a live session", claim(tied(WorksOn, "one", Live))),
        ("MMR AAAR A AAAR", "the same, by one that died", claim(tied(WorksOn, "one", Gone))),
        ("RRR RRRR R RRRR", "the same, elsewhere", elsewhere(claim(tied(WorksOn, "one", Gone)))),
    ];
    for (expected, what, claim) in table {
        let letter = |caller: &Caller| format!("{:?}", claim.relation_to(caller)).remove(0);
        let found = callers.iter().map(|group| group.iter().map(letter).collect::<String>());
        assert_eq!(found.collect::<Vec<_>>().join(" "), expected, "{what}");
    }
}
