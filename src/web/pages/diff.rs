//! A task's diff, by file and in pages.

use std::ops::Range;

use maud::{Markup, html};

use super::parts::PageContext;
use crate::model::{TaskId, text};
use crate::view::code::diff_files::{DiffFile, DiffLine, DiffLineKind};

const PAGE_LINES: usize = 400;
const LINE_BYTES: usize = 2000;
const LISTED_FILES: usize = 20;

/// Some of one file's lines.
struct DiffPart<'f> {
    file: &'f DiffFile,
    lines: Range<usize>,
    page: usize,
}

/// A file is split only if it is longer than a page. Pages count from 1.
fn paginate(files: &[DiffFile]) -> Vec<DiffPart<'_>> {
    let mut parts = Vec::new();
    let mut page = 1;
    let mut used = 0;
    for file in files {
        for start in (0..file.lines.len().max(1)).step_by(PAGE_LINES) {
            let lines = start..file.lines.len().min(start + PAGE_LINES);
            if used > 0 && used + lines.len() > PAGE_LINES {
                page += 1;
                used = 0;
            }
            // Its heading takes room too.
            used += lines.len() + 2;
            parts.push(DiffPart { file, lines, page });
        }
    }
    parts
}

pub fn pages(context: &PageContext, task: TaskId, files: &[DiffFile]) -> Markup {
    let key = format!("diff-{task}");
    let parts = paginate(files);
    let last = parts.last().map_or(1, |part| part.page);
    let page = context.query.get(&key).and_then(|page| page.parse().ok()).unwrap_or(1).clamp(1, last);
    let link = |page: usize, content: Markup| html! { a href=(context.query.with(&key, page)) data-in-place=(key) { (content) } };
    let list_key = format!("files-{task}");
    let listed = context.query.shown(&list_key, LISTED_FILES);
    html! {
        div.changes {
            h3 { "Changes " span.totals { (text::count(files.len(), "file")) " " (totals(files)) } }
            @if last > 1 {
                ul.files {
                    @for part in parts.iter().filter(|part| part.lines.start == 0).take(listed) {
                        li { (link(part.page, name(part.file))) " " (marks(part.file)) span.muted { " page " (part.page) } }
                    }
                }
                (context.more(&list_key, LISTED_FILES, Some(files.len().saturating_sub(listed))))
            }
            div.stack.tight id=(key) tabindex="-1" { @for part in parts.iter().filter(|part| part.page == page) { (figure(part)) } }
            @if last > 1 {
                p.pager {
                    @if page > 1 { (link(page - 1, html! { "Previous" })) }
                    strong { "Page " (page) " of " (last) }
                    @if page < last { (link(page + 1, html! { "Next" })) }
                }
            }
        }
    }
}

fn name(file: &DiffFile) -> Markup {
    html! { code { (text::one_line(&file.name)) } }
}

fn marks(file: &DiffFile) -> Markup {
    html! { (totals(std::slice::from_ref(file))) @if !file.is_committed { " " span.chip.p1 { "uncommitted" } } }
}

fn totals(files: &[DiffFile]) -> Markup {
    let count = |kind| files.iter().map(|file| file.count(kind)).sum::<usize>();
    html! { span.added { "+" (count(DiffLineKind::Added)) } " " span.removed { "−" (count(DiffLineKind::Removed)) } }
}

fn figure(part: &DiffPart) -> Markup {
    let file = part.file;
    html! {
        figure.diff.numbered.uncommitted[!file.is_committed] {
            figcaption { (name(file)) " " (marks(file)) @if part.lines.start > 0 { " continued" } }
            pre { @for each in &file.lines[part.lines.clone()] { (line(each)) } }
            @if part.lines.end < file.lines.len() { p.muted { "It goes on on the next page." } }
        }
    }
}

fn line(line: &DiffLine) -> Markup {
    let whole = line.text.strip_suffix('\r').unwrap_or(&line.text);
    let content = html! {
        (text::printable(&text::shorten(whole, LINE_BYTES)))
        @if whole.len() > LINE_BYTES { " " span.chip.p1 { "cut, of " (whole.len()) " bytes" } }
        @if whole.len() < line.text.len() { span.muted title="A carriage return" { "␍" } }
        "\n"
    };
    html! {
        @match line.kind {
            DiffLineKind::Added => ins data-line=[line.number] { "+" (content) },
            DiffLineKind::Removed => del data-line=[line.number] { "-" (content) },
            DiffLineKind::Kept => span data-line=[line.number] { " " (content) },
            DiffLineKind::Remark => span.remark { (content) },
        }
    }
}
