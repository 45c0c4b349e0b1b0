//! The ignore files of packagers, formatters and Docker. They do not read `.git/info/exclude`, so each would take the
//! mount for a part of the project.

use std::fs;
use std::path::Path;

use super::edits::FileEdit;
use crate::model::task::name::{GIT_IGNORE, NPM_IGNORE};

/// For a host that cannot read a file which git ignores: its own ignore file lets the mount back in. The archive, and
/// folders that only repeat other files, stay ignored.
pub const READABLE: &str =
    "!.crumbs/\n.crumbs/.history/\n.crumbs/archive/\n.crumbs/board/\n.crumbs/context/task_#*\n";
/// This keeps a hundred tasks from pushing the code out of the results of a host's search.
pub const UNSEARCHED: &str = ".crumbs/\n";
/// The second line is for a store that is kept outside git.
const OURS: &str = ".crumbs\n.crumbs.*\n";
/// Docker matches from the top only, and copies `.git` too, where the store is.
const OURS_FOR_DOCKER: &str = "**/.crumbs\n**/.crumbs.*\n**/.git/crumbfs\n";
const DOCKER_IGNORE: &str = ".dockerignore";
const PRETTIER_IGNORE: &str = ".prettierignore";

/// These are changed only where they exist. A new one would stop its tool from reading `.gitignore`, or be of no use.
const OTHERS: [&str; 16] = [
    NPM_IGNORE,
    PRETTIER_IGNORE,
    ".cfignore",
    ".containerignore",
    ".ebignore",
    ".eslintignore",
    ".funcignore",
    ".gcloudignore",
    ".helmignore",
    ".markdownlintignore",
    ".pubignore",
    ".slugignore",
    ".stylelintignore",
    ".vercelignore",
    ".vscodeignore",
    ".yarnignore",
];

/// Each file, from the top of the work tree, with its edit. `store_patterns` match a store among the project's files.
pub fn for_project(top: &Path, store_patterns: &[String]) -> Vec<(String, FileEdit)> {
    let entries = fs::read_dir(top).into_iter().flatten().flatten();
    let mut names = Vec::from_iter(entries.filter_map(|entry| entry.file_name().into_string().ok()));
    names.retain(|name| OTHERS.contains(&name.as_str()) || name.ends_with(DOCKER_IGNORE));
    names.extend([GIT_IGNORE, DOCKER_IGNORE].map(str::to_owned));

    // Prettier 2 and the packager of VS Code's extensions never read `.gitignore`.
    let manifest = fs::read_to_string(top.join("package.json")).unwrap_or_default();
    for (dependency, file) in [("\"prettier\"", PRETTIER_IGNORE), ("\"vscode\"", ".vscodeignore")] {
        if manifest.contains(dependency) {
            names.push(file.to_owned());
        }
    }
    names.sort();
    names.dedup();

    let of_named_store = store_patterns.iter().filter(|pattern| *pattern != "/.crumbs.*");
    let more: String = of_named_store.map(|pattern| format!("{pattern}\n")).collect();
    let with_edit = |name: String| {
        let is_dockers = name.ends_with(DOCKER_IGNORE) || name == ".containerignore";
        let ours = if is_dockers { OURS_FOR_DOCKER } else { OURS };
        (name, FileEdit::ignoring(&format!("{ours}{more}")))
    };
    names.into_iter().map(with_edit).collect()
}
