//! Making a plan's outline into a batch's items.

use std::collections::{BTreeSet, HashSet};

use super::closing::{self, PlanState};
use super::kind::PlanKind;
use super::lines::Line;
use super::markers::{self, Markers, Style};
use super::names::Names;
use super::node::OutlineNode;
use super::order::{self, PlanOrder};
use super::stated::{NeedReader, Needs, StatedNeeds};
use super::{repeats, unread};
use crate::exchange::import::batch::{Issue, LinkTarget, Object};
use crate::model::task::field::Field;
use crate::model::{Result, limits, text};

pub fn of(
    mut nodes: Vec<OutlineNode>,
    lines: &[Line],
    kind: PlanKind,
    warnings: &mut Vec<String>,
) -> Result<Vec<Issue>> {
    let mut markers = read_markers(&nodes, kind);
    nest_by_id(&mut nodes, &markers);
    for index in 0..nodes.len() {
        let parent = nodes[index].parent.map(|parent| markers[parent].whole_title.clone());
        let place = (markers[index].whole_title.clone(), parent.unwrap_or_default());
        markers[index].places.push(place);
    }
    warnings.extend(repeats::join(&mut nodes, &mut markers));
    let names = Names::of(&nodes, &markers);
    let states = closing::states(&nodes, &markers, kind == PlanKind::Kiro);
    let mut issues: Vec<Issue> = Vec::new();
    for (index, state) in states.iter().enumerate() {
        let mut issue =
            issue(&nodes[index], &markers[index], state, nodes[index].parent.map(|parent| &issues[parent]));
        issue.written.extend(lines.get(nodes[index].line - 1).map(|line| line.text));
        for (field, name) in &markers[index].links {
            match names.find(name, index).and_then(|found| found.first().copied()) {
                Some(target) => issue.links.push((*field, LinkTarget::Item(target))),
                None => issue.link(*field, [name.clone()]),
            }
        }
        let unknown = markers[index].needs.iter().filter(|name| names.find(name, index).is_none());
        issue.link(Field::Needs, unknown.cloned());
        issues.push(issue);
    }
    for (item, need) in BTreeSet::from_iter(needs(&nodes, &markers, &states, &names, lines, kind, warnings)?)
    {
        issues[item].links.push((Field::Needs, LinkTarget::Item(need)));
    }
    Ok(issues)
}

fn read_markers(nodes: &[OutlineNode], kind: PlanKind) -> Vec<Markers> {
    let style = kind.style(nodes);
    let items = || nodes.iter().filter(|node| !node.is_heading);
    let item_ids = HashSet::<String>::from_iter(items().filter_map(|item| markers::id_of(&item.text)));
    let list_numbers = HashSet::<&String>::from_iter(items().filter_map(|item| item.list_number.as_ref()));
    let is_one_list = item_ids.is_empty() && list_numbers.len() > 1 && list_numbers.len() == items().count();
    let read = |node: &OutlineNode, is_item: &dyn Fn(&str) -> bool| {
        // Headings may be numbered apart from their items, and then a number means the item.
        let is_taken = node.is_heading && markers::id_of(&node.text).is_some_and(|id| item_ids.contains(&id));
        let has_ids = !is_taken && (style.has_ids || markers::has_task_number(&node.text));
        let mut markers = Markers::read(node, Style { has_ids, ..style }, is_item);
        if let Some(number) = node.list_number.as_ref().filter(|_| is_one_list && markers.id.is_empty()) {
            markers.id.clone_from(number);
        }
        markers
    };
    let names = Names::of(nodes, &Vec::from_iter(nodes.iter().map(|node| read(node, &|_| true))));
    nodes
        .iter()
        .enumerate()
        .map(|(index, node)| read(node, &|name| names.find(name, index).is_some()))
        .collect()
}

/// Those that its words state, and those that its kind implies.
fn needs(
    nodes: &[OutlineNode],
    markers: &[Markers],
    states: &[PlanState],
    names: &Names,
    lines: &[Line],
    kind: PlanKind,
    warnings: &mut Vec<String>,
) -> Result<Needs> {
    let mut reader =
        NeedReader { nodes, names, reads_sentences: kind.is_free(), found: StatedNeeds::default() };
    for (index, markers) in markers.iter().enumerate() {
        reader.read_title(index, markers);
        reader.read_prose(index, lines);
    }
    let stated = reader.found;
    let plan = PlanOrder { nodes, markers, stated: &stated, states };
    let mut needs = match kind {
        PlanKind::SpecKit => plan.spec_kit(),
        PlanKind::Kiro => plan.kiro(&order::waves(lines, names, warnings)),
        PlanKind::OpenSpec => Vec::new(),
        PlanKind::Numbered | PlanKind::Other => plan.by_stages(),
    };
    needs.extend(&stated.needs);
    warnings.extend(unread::needs(&stated));
    if kind.is_free() {
        let numbers = BTreeSet::from_iter(nodes.iter().flat_map(|node| &node.prose));
        let prose = Vec::from_iter(numbers.into_iter().filter_map(|number| lines.get(number - 1)));
        warnings.extend(unread::work(&prose, false));
        warnings.extend(unread::loose_bullets(nodes));
        warnings.extend(unread::statuses(nodes, lines));
        warnings.extend(unread::order(nodes, markers, &prose, &stated, !needs.is_empty()));
    }
    limits::check_plan_links(needs.len())?;
    Ok(needs)
}

/// Some plans put `1.1` below `1.` without indenting it.
fn nest_by_id(nodes: &mut [OutlineNode], markers: &[Markers]) {
    for index in 1..nodes.len() {
        let Some((parent_id, _)) = markers[index].id.rsplit_once('.') else { continue };
        let mut above = std::iter::successors(Some(index - 1), |above| nodes[*above].parent)
            .take_while(|above| Some(*above) != nodes[index].parent);
        if let Some(parent) = above.find(|above| markers[*above].id == parent_id && !nodes[*above].is_heading)
        {
            nodes[index].parent = Some(parent);
        }
    }
}

fn issue(node: &OutlineNode, markers: &Markers, state: &PlanState, parent: Option<&Issue>) -> Issue {
    let mut issue = Issue {
        id: markers.id.clone(),
        line: Some(node.line),
        other_lines: node.other_lines.clone(),
        title: markers.title.clone(),
        places: markers.places.clone(),
        body: node.body.clone(),
        status: state.status,
        closes_with_children: state.closes_with_children,
        values: markers.values.clone(),
        links: Vec::from_iter(state.parent.map(|parent| (Field::Parent, LinkTarget::Item(parent)))),
        ..Issue::default()
    };
    issue.add_section(
        "Acceptance criteria",
        Some(node.criteria.clone()).filter(|criteria| !criteria.is_empty()),
    );
    if node.is_heading && state.closes_with_children && (node.mark.is_none() || !node.other_lines.is_empty())
    {
        issue.values.push((Field::Type, "epic".to_owned()));
    }
    if markers.is_optional {
        issue.values.extend([(Field::Labels, "optional".to_owned()), (Field::Priority, "4".to_owned())]);
    }
    let priority = |issue: &Issue| issue.values.iter().find(|(field, _)| *field == Field::Priority).cloned();
    issue.values.extend(parent.filter(|_| priority(&issue).is_none()).and_then(priority));
    let mut rest = Object::new();
    for (key, value) in &markers.kept {
        let earlier = rest.get(*key).and_then(|earlier| earlier.as_str());
        let joined = text::join([Some(value.as_str()), earlier].into_iter().flatten(), ", ");
        rest.insert((*key).to_owned(), joined.into());
    }
    Issue { rest: rest.into(), ..issue }
}
