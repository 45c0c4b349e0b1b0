//! Which tasks lie inside which. Each task's parent is looked up once, however deep the tree is.

use std::collections::HashMap;

use crate::model::{Result, TaskId};

/// A position in an [`Ancestry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position(usize);

struct Ancestor {
    /// One task. A merge can make a loop of parents, which is one root: each of its tasks lies inside all the others.
    members: Vec<TaskId>,
    depth: usize,
    /// A root is its own parent.
    parent: usize,
    /// An ancestor that is chosen so that any other is a logarithmic number of steps away.
    jump: usize,
}

/// The tasks that have been asked about, and their ancestors.
#[derive(Default)]
pub struct Ancestry {
    nodes: Vec<Ancestor>,
    places: HashMap<TaskId, Option<Position>>,
}

impl Ancestry {
    /// `None` for a task that does not count. `parent_of` gives `None` for such a task too, and otherwise its parent.
    pub fn place(
        &mut self,
        id: TaskId,
        parent_of: impl Fn(TaskId) -> Result<Option<Option<TaskId>>>,
    ) -> Result<Option<Position>> {
        let (mut chain, mut positions, mut next) = (Vec::new(), HashMap::new(), Some(id));
        let mut above = loop {
            let Some(task) = next else { break None };
            if let Some(known) = self.places.get(&task) {
                break *known;
            }
            if let Some(start) = positions.insert(task, chain.len()) {
                break Some(self.add(chain.split_off(start), None));
            }
            match parent_of(task)? {
                Some(parent) => next = parent,
                None => break *self.places.entry(task).or_default(),
            }
            chain.push(task);
        };
        for task in chain.into_iter().rev() {
            above = Some(self.add(vec![task], above));
        }
        Ok(self.places.get(&id).copied().flatten())
    }

    fn add(&mut self, members: Vec<TaskId>, parent: Option<Position>) -> Position {
        let own = self.nodes.len();
        self.places.extend(members.iter().map(|id| (*id, Some(Position(own)))));
        let (depth, parent, jump) = parent.map_or((0, own, own), |Position(parent)| {
            let near = &self.nodes[parent];
            let middle = &self.nodes[near.jump];
            let are_even = near.depth - middle.depth == middle.depth - self.nodes[middle.jump].depth;
            (near.depth + 1, parent, if are_even { middle.jump } else { parent })
        });
        self.nodes.push(Ancestor { members, depth, parent, jump });
        Position(own)
    }

    pub fn members(&self, place: Position) -> &[TaskId] {
        &self.nodes[place.0].members
    }

    pub fn parent(&self, place: Position) -> Option<Position> {
        Some(Position(self.nodes[place.0].parent)).filter(|parent| *parent != place)
    }

    /// Whether `inner` is `root` or one of its descendants.
    pub fn is_within(&self, Position(mut inner): Position, Position(root): Position) -> bool {
        let depth = self.nodes[root].depth;
        while self.nodes[inner].depth > depth {
            let Ancestor { parent, jump, .. } = self.nodes[inner];
            inner = if self.nodes[jump].depth >= depth { jump } else { parent };
        }
        inner == root
    }
}
