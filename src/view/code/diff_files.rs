//! A diff as its files and their numbered lines.

use serde::Serialize;

use super::diff::TaskDiff;

#[derive(Debug, Default, Serialize)]
pub struct DiffFile {
    pub name: String,
    pub is_committed: bool,
    pub lines: Vec<DiffLine>,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct DiffLine {
    pub kind: DiffLineKind,
    /// In the new file, or for a removed line in the old.
    pub number: Option<usize>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum DiffLineKind {
    Added,
    Removed,
    Kept,
    /// A hunk's heading, or what git says of the file, such as `new file mode 100755`.
    Remark,
}

impl DiffFile {
    pub fn count(&self, kind: DiffLineKind) -> usize {
        self.lines.iter().filter(|line| line.kind == kind).count()
    }

    fn add(&mut self, kind: DiffLineKind, number: Option<usize>, text: &str) {
        self.lines.push(DiffLine { kind, number, text: text.to_owned() });
    }

    /// A line before its first hunk.
    fn add_header(&mut self, line: &str) {
        if let Some(name) = line.strip_prefix("rename to ") {
            self.name = name.to_owned();
        }
        if !["index ", "--- ", "+++ ", "rename to "].iter().any(|start| line.starts_with(start)) {
            self.add(DiffLineKind::Remark, None, line);
        }
    }
}

impl TaskDiff {
    /// The committed ones come first.
    pub fn files(&self) -> Vec<DiffFile> {
        let mut files = parse(&self.committed, true);
        files.extend(parse(&self.uncommitted, false));
        files
    }
}

/// The numbers of a hunk's next lines.
struct HunkPlace {
    old: usize,
    new: usize,
}

impl HunkPlace {
    /// From a line such as `@@ -3,4 +3,6 @@`.
    fn parse(line: &str) -> Option<Self> {
        let mut ranges = line.strip_prefix("@@ ")?.split(' ');
        let mut start = || ranges.next()?.get(1..)?.split(',').next()?.parse().ok();
        Some(Self { old: start()?, new: start()? })
    }
}

fn parse(patch: &str, is_committed: bool) -> Vec<DiffFile> {
    let mut files: Vec<DiffFile> = Vec::new();
    let mut hunk: Option<HunkPlace> = None;
    // A carriage return is part of its line.
    for line in patch.split_terminator('\n') {
        if let Some(names) = line.strip_prefix("diff --git ") {
            files.push(DiffFile { name: name_in(names), is_committed, lines: Vec::new() });
            hunk = None;
            continue;
        }
        let Some(file) = files.last_mut() else { continue };
        if let Some(place) = HunkPlace::parse(line) {
            hunk = Some(place);
        }
        let Some(place) = &mut hunk else {
            file.add_header(line);
            continue;
        };
        match line.split_at_checked(1) {
            Some(("+", text)) => {
                file.add(DiffLineKind::Added, Some(place.new), text);
                place.new += 1;
            }
            Some(("-", text)) => {
                file.add(DiffLineKind::Removed, Some(place.old), text);
                place.old += 1;
            }
            Some((" ", text)) => {
                file.add(DiffLineKind::Kept, Some(place.new), text);
                place.old += 1;
                place.new += 1;
            }
            _ => file.add(DiffLineKind::Remark, None, line),
        }
    }
    files
}

/// `names` is `a/NAME b/NAME`, with quotes around each if the name is odd. A renamed file gets its name from a later line.
fn name_in(names: &str) -> String {
    names.get(names.len() / 2 + 1..).unwrap_or(names).replacen("b/", "", 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::text;

    #[test]
    fn lines_that_look_like_headers_stay_lines() {
        let patch = "diff --git a/a b/c.sql b/a b/c.sql\nindex 1..2 100644\n--- a/a b/c.sql\t\n+++ b/a b/c.sql\t\n@@ -3,2 +7,2 @@ top\n\
            --- comment\n+++ more\r\n diff --git a/x b/x\n\\ No newline at end of file\n\
            diff --git a/old b/newer\nsimilarity index 100%\nrename from old\nrename to newer\n";
        let files = parse(patch, true);
        let shown = |file: &DiffFile| {
            let lines = file
                .lines
                .iter()
                .map(|line| format!("{:?} {} {}", line.kind, line.number.unwrap_or(0), line.text));
            format!("{}: {}", file.name, text::join(lines, "|"))
        };
        assert_eq!(
            Vec::from_iter(files.iter().map(shown)),
            [
                "a b/c.sql: Remark 0 @@ -3,2 +7,2 @@ top|Removed 3 -- comment|Added 7 ++ more\r|Kept 8 diff --git a/x b/x|Remark 0 \\ No newline at end of file",
                "newer: Remark 0 similarity index 100%|Remark 0 rename from old"
            ]
        );
    }
}
