use jiff::tz::TimeZone;

use super::calendar::Calendar;
use super::claim::holder;
use super::merging::{diff_cost, line_merge};
use super::task::breadcrumb::{Breadcrumb, Recovery};
use super::task::definition;
use super::task::field::Field;
use super::task::id::TaskRef;
use super::task::name::{self, TaskEntry};
use super::task::state::Status;
use super::*;

/// 2027-01-15, 08:00 UTC.
fn friday() -> Calendar {
    Calendar { now: time::Time(1_800_000_000_000), zone: TimeZone::UTC }
}

fn parsed(field: Field, written: &str) -> Result<String> {
    field.parse_absolute(written, &TimeZone::UTC).map(|items| items.join("|"))
}

#[test]
fn a_field_accepts_each_usual_way_of_writing_its_value() {
    for (field, variants, canonical) in [
        (
            Field::Estimate,
            &["90", "1.5h", "1,5 h", "1h30", "1h 30m", "1:30", "\u{feff}1 Hour 30 MIN\r\n", "'90m' # rough"]
                [..],
            "1h 30m",
        ),
        (Field::Estimate, &["2 hours", "120"], "2h"),
        (Field::Priority, &["1", "1.0", "P1", " HIGH\r\n"], "1"),
        (Field::Labels, &["[\"good first\", b]", "- 'good first'\n- b"], "good-first|b"),
        (Field::Labels, &["[it's, b, c's]"], "it's|b|c's"),
        (Field::Needs, &["# 2, # 3"], "2|3"),
        (Field::Sequence, &["-3", " -3\n"], "-3"),
        (Field::Labels, &["UI, api", "ui api", "[ui, \"api\"]", "- ui\r\n- api\r\n", "#ui #api"], "ui|api"),
        (Field::Needs, &["#41 #7", "41,007", "[«#41», '7'] # both", "\n  - 41\n  - #7\n"], "41|7"),
        (
            Field::DeferUntil,
            &["2027-01-31", "2027/01/31 00:00", "2027-01-31T01:00+01:00", "2027-01-31 00:00 utc"],
            "2027-01-31T00:00:00Z",
        ),
        (Field::Needs, &["", "\n", "[]", "none", "~"], ""),
    ] {
        for written in variants {
            assert_eq!(parsed(field, written).as_deref(), Ok(canonical), "{written:?}");
        }
    }
}

#[test]
fn an_ambiguous_or_impossible_value_is_refused_with_the_reason() {
    for (field, written, reason) in [
        (Field::Estimate, "2d", "ambiguous"),
        (Field::Estimate, "1,500", "not an estimate"),
        (Field::Estimate, "30m 1h", "not an estimate"),
        (Field::Estimate, "99999999999999h", "not an estimate"),
        (Field::Priority, "5", "not a priority"),
        (Field::DeferUntil, "01/02/2027", "not a date"),
        (Field::Type, "two words", "one short word"),
        (Field::Labels, "#-", "one short word"),
        (Field::Parent, "1 2", "more than one"),
        (Field::Needs, "9007199254740992", "too large"),
    ] {
        assert!(parsed(field, written).unwrap_err().cause.contains(reason), "{written}");
    }
}

#[test]
fn a_status_accepts_synonyms_and_keeps_a_reason() {
    for (written, status, reason) in [
        ("In Progress\r\n", Status::InProgress, None),
        ("\u{feff}TODO", Status::Open, None),
        ("completed.", Status::Done, None),
        ("blocked: on the vendor\n", Status::Blocked, Some("on the vendor")),
        ("blocked:keys", Status::Blocked, Some("keys")),
        ("deferred - until\nMarch", Status::Paused, Some("until March")),
    ] {
        assert_eq!(Status::parse(written), Ok((status, reason.map(String::from))), "{written}");
    }
    for prose in ["finnished", "not done", "\n", "done?", "fixed tests, still need docs", "pending review"] {
        assert!(Status::parse(prose).is_err(), "{prose}");
    }
}

#[test]
fn a_lease_needs_a_unit_so_that_numbered_agents_are_not_one_name() {
    assert!(holder::ClaimTerms::parse("agent 1").is_err());
    assert_eq!(holder::ClaimTerms::parse("agent 1h30").unwrap().lease, Some(time::Span::minutes(90)));
}

#[test]
fn the_title_comes_from_front_matter_or_the_first_line_of_text() {
    for (source, title) in [
        ("\n\n# Sign  *requests*\r\nmore", Some("Sign  *requests*")),
        ("\u{feff}---\r\ntitle: \"A: \\\"b\\\"\"\r\n---\r\nBody", Some("A: \"b\"")),
        ("---\nTitle: Fix: #42 again\n---\n", Some("Fix: #42 again")),
        ("---\ntitle: >-\n  folded\n  text\n---\n", Some("folded text")),
        ("## Two", Some("## Two")),
        ("---\nestimate: 1h\n---\n", None),
    ] {
        assert_eq!(definition::title(source).as_deref(), title);
    }
}

#[test]
fn faulty_front_matter_is_refused_with_its_line() {
    for (source, cause) in [
        ("---\ntype: bug\nestimate: soon\n---\nx", "line 3"),
        ("---\nowner: me\n---\n", "cannot claim"),
        ("---\ntype: bug\nestimate 2h\n---\n", "line 3"),
        ("---\nest: 1h\nestimate: 2h\n---\n", "twice"),
        ("---\nestimate: 2h\nTitle", "never ends"),
        ("---\ntitle: X\nneeds: 2\nBody", "never ends"),
        (&format!("---\nx: {}\n---\n", "y".repeat(70_000)), "64 KiB"),
    ] {
        assert!(definition::parse(source, &TimeZone::UTC).unwrap_err().cause.contains(cause), "{cause}");
    }
    assert_eq!(definition::parse("---\njust prose\n---\n", &TimeZone::UTC), Ok(None));
}

#[test]
fn a_breadcrumb_is_read_through_markdown_formatting() {
    for source in [
        "DONE: a\nNOW: b\nSUBTASKS: ✓ a · ▸ b\n",
        "\u{feff}- **Done:** a\r\n- **now**: b\r\n* _Subtasks:_ ✓ a · ▸ b\r\nNext: n/a",
        "## Done\na\n\n## Now\n- old\n## Now\nb\n## Subtasks\n- ✓ a\n- ▸ b\n## Files\nx.rs",
    ] {
        let read = Breadcrumb::parse(source.as_bytes());
        assert_eq!([read.done, read.now, read.next, read.subtasks], ["a", "b", "", "✓ a · ▸ b"], "{source}");
    }
}

#[test]
fn a_breadcrumb_tells_the_recovery_cases_apart() {
    for (source, recovery) in [
        ("", Recovery::Start),
        ("Picked up\n", Recovery::Start),
        ("NOW: starting work on task #4.\n", Recovery::Start),
        ("**Now:** picked up by claude-3f2a", Recovery::Start),
        ("NOW: none", Recovery::Start),
        ("NOW: reading\n", Recovery::Continue),
        ("NOW: starting the parser's tests", Recovery::Continue),
        ("Half of the parser is written", Recovery::Continue),
        ("DONE: all\nBUILD: 2 tests fail", Recovery::Continue),
        ("DONE: all\nBUILD: 0 warnings, 1 error", Recovery::Continue),
        ("DONE: all\nBUILD: doesn't compile", Recovery::Continue),
        ("DONE: all\nBUILD: RED", Recovery::Continue),
        ("DONE: all\nBUILD: 41/43 pass", Recovery::Continue),
        ("DONE: all\nBUILD: 43/43 pass; 0 failed, no errors, failures: 0", Recovery::Finish),
        ("DONE: all\nBUILD: error_handling passes, no test fails", Recovery::Finish),
        ("DONE: all", Recovery::Finish),
        ("DONE: all\nNOW: none\nNEXT: -\nSUBTASKS: ✓ a, b · ✓ c", Recovery::Finish),
        ("DONE: a\nSUBTASKS: ✓ a · b", Recovery::Continue),
        ("DONE: a\nNEXT: b", Recovery::Continue),
        (r"DONE: a\nNOW: b", Recovery::Continue),
        ("DONE: a. Now: b", Recovery::Continue),
        ("## Done\n- a\n## Next steps\n- b", Recovery::Continue),
        ("DONE: a\nTODO: b", Recovery::Continue),
        ("DONE: a\nNOW (2/3): b", Recovery::Continue),
        ("DONE: a\nNOW:\nAPI: wire it", Recovery::Continue),
        ("DONE: none\nBUILD: red", Recovery::Continue),
    ] {
        assert_eq!(Breadcrumb::parse(source.as_bytes()).recovery(), recovery, "{source}");
    }
}

#[test]
fn scratch_names_are_told_from_keys() {
    let scratch = ".progress.swp progress~ .#progress #progress# progress.tmp.1.2 s.tmp";
    assert_eq!(scratch.split(' ').find(|name| !name::is_scratch(name) || name::is_ambiguous(name)), None);
    let of_tools =
        "4913 5036 sedAb12Cd XXa1b2c3 .f.Ab12Cd progress.oabcdef tmp.aB3dE5gH7j tmpa_3xk9zq .tmpAb12Cd";
    let of_people = "test.result1 design.rev2024 task.roadmap tmp_results sedentary .env.backup .env.switch a.bak a.tmp.md";
    assert_eq!(of_tools.split(' ').chain(of_people.split(' ')).find(|name| !name::is_ambiguous(name)), None);
    let data = "progress plan.draft 4914 tmp decisions.md .env template";
    assert_eq!(data.split(' ').find(|name| name::may_be_scratch(name)), None);
}

#[test]
fn a_near_miss_is_refused_with_the_right_name() {
    for (miss, right) in [
        ("Status", "status"),
        ("depends_on", "needs"),
        ("notes.md", "notes"),
        ("progress.md", "progress"),
        ("task", "task.md"),
    ] {
        assert_eq!(TaskEntry::parse(miss).unwrap_err().fix, format!("name the file {right}"));
    }
    assert_eq!(TaskEntry::parse("decisions"), Ok(TaskEntry::Key("decisions".into())));
}

#[test]
fn users_text_cannot_end_a_line_or_control_a_terminal() {
    assert_eq!(text::one_line("a\nb\x1b[2J\u{9b}\u{202e}é"), r"a\nb\u{1b}[2J\u{9b}\u{202e}é");
}

#[test]
fn a_plan_is_read_with_its_nesting_settings_and_descriptions() {
    let source = "# Plan\r\n- [ ] Hooks (type: epic)\r\n\t- [x] Test (est 45m, needs: sign, 7)\r\n\t- [ ] Sign (v2) (alias: sign) — est 1h\r\n\t  Why.\r\n\t  - detail\r\n1. [ ] Ship (2h)";
    let (items, _) = plan::parse(source, &friday()).unwrap();
    let shape: Vec<_> = items.iter().map(|item| (item.title.as_str(), item.parent, item.is_done)).collect();
    assert_eq!(
        shape,
        [
            ("Hooks", None, false),
            ("Test", Some(0), true),
            ("Sign (v2)", Some(0), false),
            ("Ship", None, false)
        ]
    );
    assert_eq!(
        items[1].fields,
        [(Field::Estimate, vec!["45m".into()]), (Field::Needs, vec!["sign".into(), "7".into()])]
    );
    assert_eq!(
        (&items[2].name, items[2].description.as_str()),
        (&Some(TaskRef::Alias("sign".into())), "Why.\n- detail\n")
    );
    assert!(plan::parse("- a\n- b (est: 2d)", &friday()).unwrap_err().cause.starts_with("line 2"));
}

#[test]
fn a_plan_loses_no_item_and_no_part_of_a_title() {
    let source = "- Phase\n  - [~] Wait (5 minutes)\n-[✓] Expire (30 days)\n<!--\n- [ ] No\n-->\n- [ ] Fix (id: 7)\n- [ ] X (tags: a, due: whenever)";
    let titles: Vec<String> =
        plan::parse(source, &friday()).unwrap().0.into_iter().map(|item| item.title).collect();
    assert_eq!(
        titles,
        ["Phase", "Wait (5 minutes)", "Expire (30 days)", "Fix (id: 7)", "X (tags: a, due: whenever)"]
    );
}

#[test]
fn a_date_may_be_relative_to_the_writers_day() {
    let date =
        |written: &str, calendar: &Calendar| Field::Due.parse(written, calendar).map(|items| items.concat());
    for (written, expected) in [
        ("today", "2027-01-15"),
        (" Tomorrow\r\n", "2027-01-16"),
        ("monday", "2027-01-18"),
        ("THU", "2027-01-21"),
        ("friday", "2027-01-22"),
        ("+3d", "2027-01-18"),
        ("'+ 17 days'", "2027-02-01"),
        ("+2w", "2027-01-29"),
        ("2027/01/31", "2027-01-31"),
        ("2027-01-31 14:00", "2027-01-31T14:00:00"),
        ("2027-01-31 14:00 +01:00", "2027-01-31T13:00:00Z"),
        ("20270131T170722Z", "2027-01-31T17:07:22Z"),
    ] {
        assert_eq!(date(written, &friday()).as_deref(), Ok(expected), "{written}");
        assert_eq!(date(expected, &friday()).as_deref(), Ok(expected));
    }
    for written in [
        "next monday",
        "3d",
        "+3",
        "+3m",
        "+-3d",
        "+99999999d",
        "+99999999999999999999w",
        "2027-02-30",
        "1/2/2027",
    ] {
        assert!(date(written, &friday()).unwrap_err().fix.contains("tomorrow"), "{written}");
    }
    let still_thursday = Calendar { zone: TimeZone::fixed(jiff::tz::offset(-10)), ..friday() };
    assert_eq!(date("tomorrow", &still_thursday).as_deref(), Ok("2027-01-15"));
    assert_eq!(Field::DeferUntil.parse("friday", &still_thursday), Ok(vec!["2027-01-15T10:00:00Z".into()]));
    assert_eq!(plan::parse("- Go (due: monday, p1)", &friday()).unwrap().0[0].title, "Go (due: monday, p1)");
    assert_eq!(
        plan::parse("- Ship (due: monday)", &friday()).unwrap().0[0].fields,
        [(Field::Due, vec!["2027-01-18".into()])]
    );
}

#[test]
fn every_field_is_found_by_its_own_names() {
    for field in Field::all() {
        assert_eq!([field.name(), field.spec().json_name].map(Field::from_key), [Some(field); 2]);
    }
}

#[test]
fn a_description_replaces_all_below_the_title() {
    for (source, expected) in [
        ("One", "One\n\nNew\n"),
        (
            "---\r\ntype: bug\r\n---\r\n\r\n# One\r\nOld\r\n",
            "---\r\ntype: bug\r\n---\r\n# One\r\n\r\nNew\r\n",
        ),
        ("---\ntitle: One\n---\nOld\n\nOlder\n", "---\ntitle: One\n---\nNew\n"),
    ] {
        assert_eq!(definition::with_description(source, "New\n"), expected);
    }
    assert_eq!(definition::with_description("One\n\nOld\n", ""), "One\n");
}

#[test]
fn a_replacement_character_is_valid_text() {
    let valid: [&[u8]; 2] = ["a \u{fffd}".as_bytes(), &[0xff, 0xfe, 0xfd, 0xff]];
    assert_eq!(valid.map(super::text::is_decodable), [true, true]);
    assert_eq!([&b"a\xff"[..], &[0xff, 0xfe, 0x00, 0xd8]].map(super::text::is_decodable), [false, false]);
}

#[test]
fn an_age_to_erase_by_needs_a_unit_that_cannot_be_misread() {
    for ambiguous in ["90", "6M", "6m", " 6 M ", "1.5", "1:30", "6m 30s", "6mo", "1y"] {
        assert_eq!(
            time::Span::parse_plain_age(ambiguous).map_err(|error| error.kind),
            Err(Kind::Invalid),
            "{ambiguous}"
        );
    }
    for (plain, seconds) in
        [("90d", 7_776_000), ("2W", 1_209_600), ("1h 30m", 5400), ("30min", 1800), ("0s", 0), ("0", 0)]
    {
        assert_eq!(time::Span::parse_plain_age(plain), Ok(time::Span(seconds)));
    }
}

#[test]
fn two_long_rewrites_both_stay_whole_and_long_texts_with_few_edits_still_merge() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut rewrite = || (0..30_000).map(|_| format!("{}\n", random.u8(..50))).collect::<String>();
    let bodies = [rewrite(), rewrite(), rewrite()];
    let [base, written, current] = bodies.each_ref().map(|body| format!("Title\n{body}End\n"));
    assert!(!diff_cost::is_quick_to_diff(&Vec::from_iter(base.lines()), &Vec::from_iter(written.lines())));
    let merge =
        |written: &str, current: &str| line_merge::merge(&base, written, current, line_merge::Keep::Both);

    let both = merge(&written, &current);
    let whole = format!(
        "Title\n<<<<<<< saved meanwhile\n{}=======\n{}>>>>>>> this save\nEnd\n",
        bodies[2], bodies[1]
    );
    assert!(both.has_conflict && both.text == whole);
    let added = merge(&written, &format!("{base}Added\n"));
    assert!(!added.has_conflict && added.text == format!("{written}Added\n"));
    let few = merge(
        &base.replace("Title", "New").replace("End", "Stop"),
        &base.replacen("\n7\n", "\nseven\n", 300),
    );
    assert!(!few.has_conflict && few.text.starts_with("New\n") && few.text.matches("seven").count() == 300);
}

#[test]
fn a_checklist_past_a_plans_limits_is_refused() {
    let deep = String::from_iter((0..70).map(|depth| format!("{}- a\n", "  ".repeat(depth))));
    for source in [deep, "- a\n".repeat(50_001)] {
        assert_eq!(plan::parse(&source, &friday()).unwrap_err().kind, super::Kind::TooLarge);
    }
}
