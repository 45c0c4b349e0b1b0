//! Which of a plan's items are closed, and which close with their children. Nothing is done unless its author or a
//! worker has said so.

use super::markers::Markers;
use super::node::OutlineNode;
use super::purpose::Purpose;
use crate::model::proof::criteria;
use crate::model::task::state::Status;

pub struct PlanState {
    pub status: Status,
    pub closes_with_children: bool,
    /// Whether neither it nor anything inside it is left to do.
    pub is_finished: bool,
    /// Its parent, unless that is closed above it. It is then the nearest ancestor that is not.
    pub parent: Option<usize>,
}

/// In Kiro, each box that has others inside it is only their sum, and `[~]` is queued.
pub fn states(nodes: &[OutlineNode], markers: &[Markers], is_kiro: bool) -> Vec<PlanState> {
    let mut states: Vec<PlanState> = Vec::new();
    let stated =
        Vec::from_iter(nodes.iter().zip(markers).map(|(node, markers)| own_status(node, markers, is_kiro)));
    let holds_open = holders_of_open_items(nodes, &stated);
    // What each node's status says of the nodes inside it.
    let mut handed_down: Vec<Option<Status>> = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        let from_above = node.section.or(node.parent.and_then(|parent| handed_down[parent]));
        let own = stated[index];
        let status = match own {
            // An empty box says more than a heading that is done.
            Some(Status::Open) if node.mark.is_some() => from_above.filter(|status| *status != Status::Done),
            _ => own.or(from_above),
        };
        let is_under_way = matches!(own, Some(Status::Open | Status::InProgress | Status::Blocked));
        let is_overruled = own == Some(Status::Done) && holds_open[index];
        handed_down.push(own.filter(|_| node.is_heading && !is_under_way && !is_overruled).or(from_above));
        states.push(PlanState {
            status: status.unwrap_or_default(),
            closes_with_children: false,
            is_finished: false,
            parent: node.parent,
        });
    }

    let mut children = vec![ChildrenState::default(); nodes.len()];
    for index in (0..nodes.len()).rev() {
        let node = &nodes[index];
        let inside = children[index];
        let state = &mut states[index];
        let is_sum = node.is_heading || is_kiro || inside.are_numbered_after_it;
        let is_said_open = stated[index].is_some_and(|status| !status.is_closed());
        let may_have_more = node.has_loose_bullets && !state.status.is_closed();
        state.closes_with_children =
            inside.has_any && is_sum && (inside.has_open || !is_said_open) && !may_have_more;
        if state.closes_with_children && node.is_heading && (inside.has_open || node.is_group()) {
            state.status = Status::Open;
        } else if !inside.has_any && stated[index].is_none() && has_met_criteria(node) {
            state.status = node.section.unwrap_or(Status::Done);
        }
        state.is_finished = !inside.has_open && (state.status.is_closed() || state.closes_with_children);
        if let Some(parent) = node.parent {
            let is_numbered =
                markers[index].id.rsplit_once('.').is_some_and(|(start, _)| start == markers[parent].id);
            children[parent].has_any |=
                node.purpose != Purpose::Prerequisites || nodes[parent].purpose == node.purpose;
            children[parent].has_open |= !state.is_finished;
            children[parent].are_numbered_after_it |= is_numbered;
        }
    }
    lift_open_items(&mut states);
    states
}

#[derive(Clone, Copy, Default)]
struct ChildrenState {
    /// Prerequisites are no part of the work, so they do not count.
    has_any: bool,
    /// At any depth.
    has_open: bool,
    /// As `1.1` is after `1`.
    are_numbered_after_it: bool,
}

/// For each node, whether something inside it is said to be open.
fn holders_of_open_items(nodes: &[OutlineNode], stated: &[Option<Status>]) -> Vec<bool> {
    let mut holds = vec![false; nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        if let Some(parent) = node.parent {
            holds[parent] |= holds[index] || stated[index].is_some_and(|status| !status.is_closed());
        }
    }
    holds
}

fn own_status(node: &OutlineNode, markers: &Markers, is_kiro: bool) -> Option<Status> {
    let in_words = node.status.or(markers.status);
    match node.mark.as_deref() {
        _ if node.is_ticked() => Some(Status::Done),
        _ if markers.is_struck_out => Some(Status::Cancelled),
        _ if node.purpose == Purpose::OutOfScope => Some(Status::Cancelled),
        _ if node.purpose == Purpose::Rollback => in_words.or(Some(Status::Paused)),
        Some("~") if is_kiro => Some(Status::Open),
        Some("-" | "~" | "/") => Some(Status::InProgress),
        Some(_) => in_words.filter(|status| *status != Status::Done).or(Some(Status::Open)),
        None => in_words,
    }
}

fn has_met_criteria(node: &OutlineNode) -> bool {
    let source = format!("## Acceptance criteria\n\n{}", node.criteria);
    node.is_group()
        && !node.criteria.is_empty()
        && criteria::parse(&source).iter().all(|criterion| criterion.ticked)
}

/// A section waits only for its own children. So an open item inside a ticked box moves up, to keep that section open.
fn lift_open_items(states: &mut [PlanState]) {
    for index in 0..states.len() {
        if !states[index].status.is_closed() {
            let mut ancestors = std::iter::successors(states[index].parent, |parent| states[*parent].parent);
            states[index].parent =
                ancestors.find(|parent| !states[*parent].status.is_closed()).or(states[index].parent);
        }
    }
}
