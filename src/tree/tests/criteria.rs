use crate::model::proof::{criteria, verify};

fn marks(source: &str) -> String {
    criteria::parse(source).iter().map(|criterion| if criterion.ticked { 'x' } else { '-' }).collect()
}

#[test]
fn criteria_are_the_boxes_under_their_heading_however_it_is_written() {
    let boxes = "- [ ] one\n* [X] two\n  1. [x] nested\n- [-] skipped\n- [a link](x)\n- prose [ ] too\n\n```\n- [ ] code\n```\n";
    for heading in [
        "## Acceptance criteria",
        "### 3. **ACCEPTANCE  CRITERIA** (must all pass):",
        "Acceptance Criteria\n---",
        "**Acceptance criteria:**",
        "Acceptance criteria:",
        "## Acceptance Criteria\n<!-- AC:BEGIN -->",
    ] {
        let source = format!(
            "---\ntype: bug\n---\nTitle\n\n- [ ] a step\n\n{heading}\n{boxes}\n## Plan\n- [ ] a step\n"
        );
        for saved in
            [source.clone(), format!("\u{feff}{}", source.replace('\n', "\r\n")), source.replace('\n', "\r")]
        {
            assert_eq!(marks(&saved), "-xx-", "{saved:?}");
            let ticked = criteria::tick(&saved, &[1, 2, 4]).unwrap();
            assert_eq!(ticked, saved.replace("[ ] one", "[x] one").replace("[-]", "[x]"));
        }
    }
    assert_eq!(marks("T\n# Acceptance criteria\n## API\n- [x] a\n\n**UI:**\n- [] b\n# Next\n- [ ] c"), "x-");
    assert_eq!(marks("T\nAcceptance criteria:\n- [x] a\n\nSteps:\n- [ ] b"), "x");
    assert_eq!(marks("T\n#\u{a0}Acceptance criteria\n-\u{a0}[\u{a0}]\u{a0}a"), "-");
    assert_eq!(marks("T\n\n**Acceptance criteria**\n- [x] a\n\nAlso:\n- [ ] b\n\n**Steps**:\n- [ ] c"), "x-");
    assert!(criteria::tick("T", &[0]).is_err());
}

#[test]
fn a_verify_command_reads_as_its_writer_meant_it() {
    for (line, command) in [
        ("verify: cargo test", "cargo test"),
        ("Verify:  \"echo 'a: b'\"  # quoted", "echo 'a: b'"),
        ("verify: \"./my test\" --all", "\"./my test\" --all"),
        ("verify: [ -e built ] && grep 'a # b' f", "[ -e built ] && grep 'a # b' f"),
        ("verify: |\n  make\n  make test", "make\nmake test"),
        ("verify:\n  - make\n  - 'make test'", "make && make test"),
        ("verify:\n  - a && b\n  - c", "eval 'a && b' && c"),
    ] {
        let source = format!("---\n{line}\ntype: bug\n---\nTitle\n");
        for saved in [source.clone(), source.replace('\n', "\r\n")] {
            assert_eq!(verify::command(&saved).as_deref(), Some(command), "{saved:?}");
        }
        assert_eq!(verify::command(&verify::with_command("Title\n", command)).as_deref(), Some(command));
        assert_eq!(verify::with_command(&source, ""), "---\ntype: bug\n---\nTitle\n");
    }
}

#[test]
fn typing_a_command_does_not_vouch_for_another_with_the_same_words() {
    let is_typed_as = |command: &str, words: &[&str]| {
        verify::is_typed_as(command, &Vec::from_iter(words.iter().map(|word| word.to_string())))
    };
    assert!(is_typed_as("test -e \"a b\"", &["test", "-e", "a b"]) && is_typed_as("a && b", &["a && b"]));
    assert!(
        is_typed_as("echo\nreboot", &[r"echo\nreboot"]) && !is_typed_as("echo\nreboot", &["echo", "reboot"])
    );
}
