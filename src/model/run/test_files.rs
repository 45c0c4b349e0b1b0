//! Which files are tests. An agent can make a test pass by changing it, so a person is told of such work.

const FOLDERS: [&str; 7] = ["test", "tests", "testing", "testdata", "spec", "specs", "e2e"];
const WORDS: [&str; 5] = ["test", "tests", "spec", "conftest", "snap"];

/// By its path, or because the test's command names it.
pub fn is_test_file(path: &str, command: Option<&str>) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_test_folder = |folder: &str| FOLDERS.contains(&folder.trim_matches('_').to_lowercase().as_str());
    let is_test_word = |word: &str| {
        WORDS.contains(&word.to_lowercase().as_str()) || word.ends_with("Test") || word.ends_with("Tests")
    };
    folders.split(['/', '.']).any(is_test_folder)
        || name.split(['.', '_', '-']).any(is_test_word)
        || command.is_some_and(|command| is_run_by(command, path))
}

/// A file that the command only reads, as in `grep -q x notes.txt`, is the work and not its test.
fn is_run_by(command: &str, path: &str) -> bool {
    const INTERPRETERS: [&str; 8] = ["sh", "bash", "python", "python3", "node", "ruby", "perl", "pwsh"];
    command.split([';', '&', '|', '\n']).any(|simple| {
        let mut words = simple.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        let program = words.find(|word| !INTERPRETERS.contains(word) && !word.starts_with('-'));
        program.is_some_and(|program| program.trim_start_matches("./") == path)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_known_by_its_path_or_its_command() {
        let command = Some("grep -q x notes.txt && sh -e ./check.sh");
        let tests =
            "tests/a.rs a/__tests__/b.js a_test.go test_a.py a.spec.ts SignTest.java App.Tests/A.cs check.sh";
        for path in tests.split(' ') {
            assert!(is_test_file(path, command), "{path}");
        }
        for path in ["src/contest.rs", "latest/a.py", "notes.txt", "attestation.go"] {
            assert!(!is_test_file(path, command), "{path}");
        }
    }
}
