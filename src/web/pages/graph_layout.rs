//! Where a graph's tasks and lines go. `dagre` gives each line a track of its own through every column that it crosses.

use dagre::graph::{Graph, GraphOptions};
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, RankDir};

use crate::view::graph::dependencies::Group;

/// A task's size, in pixels.
pub const WIDTH: i32 = 200;
pub const HEIGHT: i32 = 68;
const MARGIN: i32 = 14;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spot {
    pub x: i32,
    pub y: i32,
}

pub struct GraphLayout {
    pub size: Spot,
    /// The centre of each node.
    pub centres: Vec<Spot>,
    /// For each link, the centre of its track in each column between its ends.
    pub tracks: Vec<Vec<Spot>>,
}

impl GraphLayout {
    pub fn of(group: &Group) -> Self {
        let graph = laid_out(group);
        let spot = |x: f64, y: f64| Spot { x: x as i32, y: y as i32 };
        let mut centres = Vec::new();
        for place in 0..group.nodes.len() {
            let node = graph.node(&place.to_string());
            centres.push(node.and_then(|node| Some(spot(node.x?, node.y?))).unwrap_or_default());
        }
        let mut tracks = Vec::new();
        for link in &group.links {
            let edge = graph.edge(&link.from.to_string(), &link.to.to_string(), None);
            let points = edge.map_or(&[][..], |edge| &edge.points);
            // Between its two ends, a line has a point in each gap and one in each column, by turns.
            let inner = points.iter().take(points.len().saturating_sub(1)).skip(2).step_by(2);
            tracks.push(inner.map(|point| spot(point.x, point.y)).collect());
        }
        Self::fitted(centres, tracks)
    }

    /// Moves everything into the top left corner.
    fn fitted(mut centres: Vec<Spot>, mut tracks: Vec<Vec<Spot>>) -> Self {
        let tops = centres.iter().map(|centre| centre.y - HEIGHT / 2);
        let top = tops.chain(tracks.iter().flatten().map(|track| track.y)).min().unwrap_or(0);
        for spot in centres.iter_mut().chain(tracks.iter_mut().flatten()) {
            spot.x += MARGIN;
            spot.y += MARGIN - top;
        }
        let right = centres.iter().map(|centre| centre.x + WIDTH / 2).max().unwrap_or(0);
        let bottoms = centres.iter().map(|centre| centre.y + HEIGHT / 2);
        let bottom = bottoms.chain(tracks.iter().flatten().map(|track| track.y)).max().unwrap_or(0);
        Self { size: Spot { x: right + MARGIN, y: bottom + MARGIN }, centres, tracks }
    }
}

fn laid_out(group: &Group) -> Graph<NodeLabel, EdgeLabel> {
    let mut graph = Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: true });
    for place in 0..group.nodes.len() {
        let size = NodeLabel { width: WIDTH.into(), height: HEIGHT.into(), ..NodeLabel::default() };
        graph.set_node(place.to_string(), Some(size));
    }
    for link in &group.links {
        let edge = EdgeLabel { weight: if link.is_critical { 4 } else { 1 }, ..EdgeLabel::default() };
        graph.set_edge(link.from.to_string(), link.to.to_string(), Some(edge), None);
    }
    let options = LayoutOptions {
        rankdir: RankDir::LR,
        nodesep: 20.0,
        edgesep: 10.0,
        ranksep: 56.0,
        ..LayoutOptions::default()
    };
    dagre::layout(&mut graph, Some(options));
    graph
}
