//! Which tool's plan this is, if any. That decides how titles are read, and what order it implies.

use std::path::Path;

use super::lines::Line;
use super::markers::{self, Style};
use super::node::OutlineNode;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PlanKind {
    SpecKit,
    Kiro,
    OpenSpec,
    /// It has ids such as `T001`, and no other sign of spec-kit.
    Numbered,
    Other,
}

pub fn is_inside(path: &Path, folder: &str) -> bool {
    path.parent().is_some_and(|parent| parent.iter().any(|name| name == folder))
}

impl PlanKind {
    /// `lines` are those outside code and comments. `has_numbered` says that some begin with a task's number.
    pub fn of(lines: &[&Line], has_numbered: bool, source: &str, path: &Path) -> Self {
        let items = Vec::from_iter(lines.iter().filter_map(|line| Some(line.checkbox()?.1)));
        // Where spec-kit keeps its plans, an id may begin with another letter.
        let is_in_specs =
            path.parent().and_then(Path::parent).is_some_and(|folder| folder.ends_with("specs"));
        let is_numbered = |item: &&&str| {
            markers::has_task_number(item)
                || is_in_specs && markers::id_of(item).is_some_and(|id| id.starts_with(char::is_alphabetic))
        };
        let has_numbers = has_numbered || 3 * items.iter().filter(is_numbered).count() > items.len();
        let is_named_so = path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("tasks.md"));
        let has_its_marks = ["[P]", "[US1]"].iter().any(|mark| source.contains(mark));
        let begins_numbered = items.first().is_some_and(|first| first.trim_start().starts_with("1. "));
        if is_inside(path, ".kiro") {
            Self::Kiro
        } else if is_inside(path, "openspec") {
            Self::OpenSpec
        } else if has_numbers && (is_in_specs || has_its_marks || is_named_so) {
            Self::SpecKit
        } else if has_numbers {
            Self::Numbered
        } else if begins_numbered && (source.contains("_Requirements:") || source.contains("\"waves\"")) {
            Self::Kiro
        } else {
            Self::Other
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::SpecKit => "spec-kit",
            Self::Kiro => "kiro",
            Self::OpenSpec => "openspec",
            Self::Numbered | Self::Other => "markdown",
        }
    }

    /// Whether no tool gives it a shape, so that only its own words say what is work, and in what order.
    pub fn is_free(self) -> bool {
        matches!(self, Self::Numbered | Self::Other)
    }

    pub fn style(self, nodes: &[OutlineNode]) -> Style {
        // One `1.5 GB limit` or `X509 support` among other items has no id.
        let items = || nodes.iter().filter(|node| !node.is_heading);
        let ids = Vec::from_iter(items().filter_map(|item| markers::id_of(&item.text)));
        let is_clear =
            ids.len() > 1 || ids.iter().any(|id| id.starts_with('T') || id.contains('-') || id == "1.1");
        let has_ids = self != Self::Other || is_clear && 2 * ids.len() >= items().count();
        Style {
            has_ids,
            has_tags: matches!(self, Self::SpecKit | Self::Numbered),
            has_endings: self == Self::Other,
        }
    }
}
