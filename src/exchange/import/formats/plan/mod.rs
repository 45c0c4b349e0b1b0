//! Markdown plans: spec-kit, Kiro, OpenSpec, `TODO.md` and any other.

mod lines;
mod markers;
mod names;
mod order;
mod outline;
mod unboxed;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

pub use self::lines::find_box;
use self::lines::{Line, LineKind, status_of_heading};
use self::markers::{Markers, Style};
use self::names::Names;
use self::outline::OutlineNode;
use self::unboxed::Unboxed;
use super::files::folder_name;
use crate::exchange::import::batch::{Batch, Format, Ids, Issue, LinkTarget, Object};
use crate::model::proof::criteria::{self, TICKS};
use crate::model::task::field::Field;
use crate::model::task::state::Status;
use crate::model::{Kind, Result, limits, text};

pub const KEY: &str = "plan";

#[derive(Clone, Copy, PartialEq, Eq)]
enum PlanKind {
    SpecKit,
    Kiro,
    OpenSpec,
    Other,
}

pub fn is_markdown(path: &Path) -> bool {
    path.extension()
        .is_some_and(|end| ["md", "markdown", "mdx"].iter().any(|known| end.eq_ignore_ascii_case(known)))
}

fn is_inside(path: &Path, folder: &str) -> bool {
    path.parent().is_some_and(|parent| parent.iter().any(|name| name == folder))
}

/// `None` if it is no plan.
pub fn read(source: &str, path: &Path) -> Result<Option<Batch>> {
    if source.len() > limits::FILE_BYTES {
        return Err(Kind::TooLarge.because("a plan holds at most 16 MiB", "split it, and import each part"));
    }
    let (lines, stem) = (lines::read(source), path.file_stem().unwrap_or_default().to_string_lossy());
    let visible =
        Vec::from_iter(lines.iter().filter(|line| !matches!(line.kind, LineKind::Code | LineKind::Hidden)));
    let has_boxes = visible.iter().any(|line| line.checkbox().is_some());
    if !has_boxes && !is_markdown(path) && text::normalize(&stem) != "todo" {
        return Ok(None);
    }
    let outline = outline::read(&lines, Unboxed::of(&visible, path))?;
    let dialect = PlanKind::of(&outline.nodes, source, path);
    let prefix = match stem.eq_ignore_ascii_case("tasks") {
        true => folder_name(path).trim_start_matches(|c: char| c.is_ascii_digit() || c == '-').to_owned(),
        false => stem.clone().into_owned(),
    };
    let format = Format { name: dialect.name(), key: KEY, ids: Ids::Shifting };
    let mut batch = Batch { format, prefix, ..Batch::default() };
    if outline.nodes.is_empty() {
        batch.issues.extend(whole_plan(&lines, &stem));
    } else {
        batch.warnings = outline.warnings;
        batch.issues = issues(outline.nodes, &lines, dialect, &mut batch.warnings)?;
        name_the_top(&mut batch);
    }
    Ok(Some(batch))
}

/// Every Kiro plan calls itself "Implementation Plan".
fn name_the_top(batch: &mut Batch) {
    const GENERIC: [&str; 4] = ["tasks", "plan", "implementationplan", "implementationtasks"];
    if let Some(top) = batch.issues.first_mut().filter(|top| top.closes_with_children)
        && GENERIC.contains(&text::normalize(&top.title).as_str())
        && !["", "plan"].contains(&text::normalize(&batch.prefix).as_str())
    {
        top.title = format!("{}: {}", top.title, batch.prefix);
    }
}

/// A plan with no items is one task, unless it is only the headings of a list that has been emptied.
fn whole_plan(lines: &[Line], file_name: &str) -> Option<Issue> {
    let is_status = |line: &Line| line.kind == LineKind::Underline || status_of_heading(line.text).is_some();
    let heading = lines.iter().find(|line| line.is_heading());
    let rest = lines.iter().filter(|line| heading.is_none_or(|heading| heading.number != line.number));
    let body = String::from_iter(rest.map(|line| outline::dedented(line, 0)));
    let title = heading.map_or(file_name, Line::heading_text).to_owned();
    let has_text = lines.iter().any(|line| !line.text.is_empty() && !is_status(line));
    has_text.then(|| Issue {
        title,
        body: text::ended(body.trim_matches('\n')),
        line: Some(1),
        ..Issue::default()
    })
}

impl PlanKind {
    fn of(nodes: &[OutlineNode], source: &str, path: &Path) -> Self {
        let items = || nodes.iter().filter(|node| node.mark.is_some() || node.is_numbered);
        // Where spec-kit keeps its plans, an id may begin with another letter.
        let is_in_specs =
            path.parent().and_then(Path::parent).is_some_and(|folder| folder.ends_with("specs"));
        let is_numbered = |item: &&OutlineNode| {
            markers::has_task_number(&item.text)
                || is_in_specs
                    && markers::id_of(&item.text).is_some_and(|id| id.starts_with(char::is_alphabetic))
        };
        let has_numbers =
            3 * items().filter(is_numbered).count() > items().count() || items().any(|item| item.is_numbered);
        let begins_numbered = items().next().is_some_and(|first| first.text.trim_start().starts_with("1. "));
        if is_inside(path, ".kiro") {
            Self::Kiro
        } else if is_inside(path, "openspec") {
            Self::OpenSpec
        } else if has_numbers {
            Self::SpecKit
        } else if begins_numbered && (source.contains("_Requirements:") || source.contains("\"waves\"")) {
            Self::Kiro
        } else {
            Self::Other
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::SpecKit => "spec-kit",
            Self::Kiro => "kiro",
            Self::OpenSpec => "openspec",
            Self::Other => "markdown",
        }
    }

    fn style(self, nodes: &[OutlineNode]) -> Style {
        // One `1.5 GB limit` or `X509 support` among other items has no id.
        let items = || nodes.iter().filter(|node| !node.is_heading);
        let ids = Vec::from_iter(items().filter_map(|item| markers::id_of(&item.text)));
        let is_clear =
            ids.len() > 1 || ids.iter().any(|id| id.starts_with('T') || id.contains('-') || id == "1.1");
        let has_ids = self != Self::Other || is_clear && 2 * ids.len() >= items().count();
        Style { has_ids, has_tags: self == Self::SpecKit, has_endings: self == Self::Other }
    }
}

fn issues(
    mut nodes: Vec<OutlineNode>,
    lines: &[Line],
    dialect: PlanKind,
    warnings: &mut Vec<String>,
) -> Result<Vec<Issue>> {
    let style = dialect.style(&nodes);
    let item_ids: HashSet<String> =
        nodes.iter().filter(|node| !node.is_heading).filter_map(|item| markers::id_of(&item.text)).collect();
    let read = |node: &OutlineNode, is_item: &dyn Fn(&str) -> bool| {
        // Headings may be numbered apart from their items, and then a number means the item.
        let is_taken = node.is_heading && markers::id_of(&node.text).is_some_and(|id| item_ids.contains(&id));
        let has_ids = !is_taken && (style.has_ids || markers::has_task_number(&node.text));
        Markers::read(&node.text, Style { has_ids, ..style }, is_item)
    };
    let names = Names::of(&Vec::from_iter(nodes.iter().map(|node| read(node, &|_| true))));
    let markers = Vec::from_iter(nodes.iter().map(|node| read(node, &|name| names.find(name).is_some())));
    nest_by_id(&mut nodes, &markers);

    let mut issues: Vec<Issue> = Vec::new();
    let mut stated = Vec::new();
    for ((node, markers), index) in nodes.iter().zip(&markers).zip(0..) {
        let mut issue = issue(node, markers, dialect, node.parent.map(|parent| &issues[parent]));
        for (field, name) in &markers.links {
            let Some(range) = names.find(name).filter(|_| stated.len() <= limits::PLAN_LINKS) else {
                issue.link(*field, [name.clone()]);
                continue;
            };
            // A range of items may span headings, and the item itself.
            let is_one = range.start() == range.end();
            let targets = range.filter(|target| is_one || !nodes[*target].is_group() && *target != index);
            match field {
                Field::Needs => stated.extend(targets.map(|target| (index, target))),
                _ => issue.links.extend(targets.take(1).map(|target| (*field, LinkTarget::Item(target)))),
            }
        }
        node.parent.into_iter().for_each(|parent| issues[parent].closes_with_children = true);
        issues.push(issue);
    }
    let plan = order::PlanOrder { nodes: &nodes, markers: &markers, stated: &stated };
    let implied = match dialect {
        PlanKind::SpecKit => plan.spec_kit(),
        PlanKind::Kiro => plan.kiro(&order::waves(lines, &names, warnings)),
        PlanKind::OpenSpec | PlanKind::Other => Vec::new(),
    };
    let needs = BTreeSet::from_iter(stated.into_iter().chain(implied));
    if needs.len() > limits::PLAN_LINKS {
        return Err(
            Kind::TooLarge.because("a plan holds at most 200,000 links", "split it, and import each part")
        );
    }
    needs
        .into_iter()
        .for_each(|(item, need)| issues[item].links.push((Field::Needs, LinkTarget::Item(need))));
    for (issue, node) in
        issues.iter_mut().zip(&nodes).filter(|(_, node)| node.is_heading && node.mark.is_none())
    {
        if issue.closes_with_children {
            issue.values.push((Field::Type, "epic".to_owned()));
            issue.status = Status::Open;
        } else if !node.criteria.is_empty()
            && criteria::parse(&issue.body).iter().all(|criterion| criterion.ticked)
        {
            issue.status = node.section.unwrap_or(Status::Done);
        }
    }
    Ok(issues)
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

fn issue(node: &OutlineNode, markers: &Markers, dialect: PlanKind, parent: Option<&Issue>) -> Issue {
    let mut issue = Issue {
        id: markers.id.clone(),
        line: Some(node.line),
        title: markers.title.clone(),
        body: node.body.clone(),
        values: markers.values.clone(),
        links: Vec::from_iter(node.parent.map(|parent| (Field::Parent, LinkTarget::Item(parent)))),
        ..Issue::default()
    };
    issue.add_section(
        "Acceptance criteria",
        Some(node.criteria.clone()).filter(|criteria| !criteria.is_empty()),
    );
    issue.status = match node.mark.as_deref() {
        Some(mark) if TICKS.contains(&mark) || mark == "v" => Status::Done,
        None if markers.is_ticked => Status::Done,
        _ if markers.is_struck_out => Status::Cancelled,
        // Kiro marks what it has queued.
        Some("~") if dialect == PlanKind::Kiro => Status::Open,
        Some("-" | "~" | "/") => Status::InProgress,
        // An empty box says more than the heading above it.
        Some(_) => node.section.filter(|status| *status != Status::Done).unwrap_or_default(),
        None => node.section.unwrap_or_default(),
    };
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
