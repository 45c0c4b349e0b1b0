//! An item that a plan lists twice, such as a phase that has a box in an overview and a heading below that.

use std::collections::HashMap;

use super::markers::Markers;
use super::node::OutlineNode;
use crate::model::text;

/// Two nodes are one item if they have the same of these.
#[derive(PartialEq, Eq, Hash)]
enum Sameness {
    /// Steps and plain numbers begin again in each section, so those are none.
    IdAndTitle(String, String),
    ParentAndTitle(Option<usize>, String, String),
}

/// Makes each item one node. Returns a warning for each whose boxes disagree.
pub fn join(nodes: &mut Vec<OutlineNode>, markers: &mut Vec<Markers>) -> Vec<String> {
    let mut originals = originals(nodes, markers);
    let mut warnings = Vec::new();
    for (repeat, original) in
        originals.iter().enumerate().filter_map(|(repeat, original)| Some((repeat, (*original)?)))
    {
        let copy = nodes[repeat].clone();
        let kept = &mut nodes[original];
        if kept.mark.is_some() && copy.mark.is_some() && kept.is_ticked() != copy.is_ticked() {
            warnings.push(format!(
                "line {}: it repeats line {}, and only one box is ticked, so it stays open",
                copy.line, kept.line
            ));
        }
        if copy.mark.is_some() && (kept.mark.is_none() || kept.is_ticked()) {
            kept.mark = copy.mark;
        }
        kept.status = kept.status.or(copy.status);
        kept.section = kept.section.or(copy.section);
        kept.other_lines.push(copy.line);
        kept.prose.extend(copy.prose);
        kept.criteria.push_str(&copy.criteria);
        if copy.is_heading != kept.is_heading {
            kept.body.insert_str(0, &format!("{}\n\n", text::trim(&copy.text)));
        }
        kept.body.push_str(&copy.body);
        let copy = std::mem::take(&mut markers[repeat]);
        markers[original].absorb(copy);
    }
    if originals.iter().any(Option::is_some) {
        drop_emptied_groups(nodes, &mut originals);
        remove(nodes, markers, &originals);
    }
    warnings
}

/// For each repeat, the node that stands for it.
fn originals(nodes: &[OutlineNode], markers: &[Markers]) -> Vec<Option<usize>> {
    let mut originals = vec![None; nodes.len()];
    let mut first_with: HashMap<Sameness, usize> = HashMap::new();
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, (node, item)) in nodes.iter().zip(markers).enumerate() {
        let title = text::normalize(&item.title);
        let name = node.stage.as_ref().map_or_else(|| item.id.to_lowercase(), |stage| stage.name());
        let sameness = match item.id.contains(char::is_alphabetic) {
            true => Sameness::IdAndTitle(name.clone(), title.clone()),
            false => Sameness::ParentAndTitle(node.parent, name.clone(), title.clone()),
        };
        let first = *first_with.entry(sameness).or_insert(index);
        if first != index && !node.is_heading && !title.is_empty() {
            originals[index] = Some(first);
        } else if !name.is_empty() {
            by_name.entry(name).or_default().push(index);
        }
    }
    for pair in by_name.values() {
        let [first, second] = pair[..] else { continue };
        let (item, heading) = if nodes[first].is_heading { (second, first) } else { (first, second) };
        let title = |node: usize| text::normalize(&markers[node].title);
        let is_pair = nodes[heading].is_heading && !nodes[item].is_heading;
        if is_pair && (title(item).starts_with(&title(heading)) || title(heading).starts_with(&title(item))) {
            originals[item] = Some(heading);
        }
    }
    // A repeat of a box goes to that box's heading, if it has one.
    (0..nodes.len())
        .map(|node| originals[node].map(|original| originals[original].unwrap_or(original)))
        .collect()
}

/// A heading that held only repeats gives its text to its parent.
fn drop_emptied_groups(nodes: &mut [OutlineNode], originals: &mut [Option<usize>]) {
    let mut children = vec![(0, 0); nodes.len()];
    for index in (0..nodes.len()).rev() {
        let (all, repeats) = children[index];
        let Some(parent) = nodes[index].parent else { continue };
        let is_item =
            nodes[index].stage.is_some() || !nodes[index].is_group() || !nodes[index].criteria.is_empty();
        if all > 0 && all == repeats && !is_item {
            originals[index] = Some(parent);
            let body = std::mem::take(&mut nodes[index].body);
            nodes[parent].body.push_str(&body);
        }
        children[parent].0 += 1;
        children[parent].1 += usize::from(originals[index].is_some());
    }
}

/// The children of a repeat go to its original. Each node still comes after its parent.
fn remove(nodes: &mut Vec<OutlineNode>, markers: &mut Vec<Markers>, originals: &[Option<usize>]) {
    let mut children: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
    for (index, node) in nodes.iter().enumerate().filter(|(index, _)| originals[*index].is_none()) {
        let parent = std::iter::successors(node.parent, |parent| originals[*parent]).last();
        children.entry(parent).or_default().push(index);
    }
    let mut old_nodes = std::mem::take(nodes);
    let mut old_markers = std::mem::take(markers);
    let mut due = Vec::from_iter(children.get(&None).into_iter().flatten().rev().map(|root| (*root, None)));
    while let Some((index, parent)) = due.pop() {
        due.extend(
            children.get(&Some(index)).into_iter().flatten().rev().map(|child| (*child, Some(nodes.len()))),
        );
        nodes.push(OutlineNode { parent, ..std::mem::take(&mut old_nodes[index]) });
        markers.push(std::mem::take(&mut old_markers[index]));
    }
}
