//! Gives each input to every parser in `src/model`. None may panic, and what one prints it must read back.

#![no_main]

#[allow(dead_code, unused_imports)]
#[path = "../../src/model/mod.rs"]
mod model;

use jiff::tz::TimeZone;
use model::calendar::Calendar;
use model::claim::holder::ClaimTerms;
use model::history::{change, mentions};
use model::merging::definition_merge;
use model::proof::{criteria, verify};
use model::trail;
use model::task::field::Field;
use model::task::{breadcrumb, definition, front_matter, id, name, state};
use model::time::{Span, Time};
use model::{memory, plan, request, text};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    breadcrumb::Breadcrumb::parse(bytes).recovery();
    state::State::decode(bytes).status_line();
    let line = memory::Memory::parse("a.md", bytes).index_line();
    assert!(!line.trim_end().contains(['\n', '\r']), "a memory forged a line of the index");
    memory::listed_twice(bytes);
    memory::without_duplicate(bytes, "a.md", &line);
    memory::without_file(&memory::with_line(bytes, "a.md", None, &line), "a.md");
    assert!(!text::one_line(&text::decode(bytes)).contains(char::is_control));
    if let Ok(source) = text::utf8(bytes) {
        documents(source);
        merges(source);
        values(source);
        names(source);
        trail::action::Action::run(source, &Default::default()).map(|action| action.is_work());
        trail::action::judged(source, trail::action::CallOutcome::Succeeded);
        trail::output::result_lines(source, source, &Default::default());
        assert!(trail::keeping::keepable(source, 20, &Default::default()).len() <= 20 + "…".len());
    }
});

fn calendar() -> Calendar {
    Calendar { now: Time(1_800_000_000_000), zone: TimeZone::UTC }
}

/// The input's three parts, between `|`s, are a base and two edits of it.
fn merges(source: &str) {
    let mut parts = source.split('|');
    let [base, written, current] = std::array::from_fn(|_| parts.next().unwrap_or(source));
    let merged = definition_merge::merge(base, written, current);
    assert!(merged.conflicts.is_empty() || written != base && current != base && written != current);
    let _ = definition::parse_changes(written, base, &TimeZone::UTC);
    mentions::without_path(base, &format!("context/{written}"));
}

fn documents(source: &str) {
    let resolved = definition::resolve_dates(source, "", &calendar());
    assert_eq!(definition::resolve_dates(&resolved, "", &calendar()), resolved);
    definition::with_description(source, source);
    definition::with_unparsed(source, Field::Due, Some(source));
    let document = front_matter::Document::parse(source);
    document.headline();
    document.entries().iter().for_each(|entry| drop(entry.string()));
    definition::title(source);
    let _ = plan::parse(source, &calendar());
    for source in [source.to_owned(), format!("Title\n\n# Acceptance criteria\n{source}")] {
        let ticked = criteria::tick(&source, &Vec::from_iter(1..=criteria::parse(&source).len())).unwrap();
        assert!(criteria::parse(&ticked).iter().all(|criterion| criterion.ticked), "{source:?}");
    }
    verify::command(source);
    verify::command(&verify::with_command("Title", source));
    if definition::parse(source, &TimeZone::UTC).is_ok() {
        let current = [("priority".to_owned(), vec!["1".to_owned()])].into();
        let regenerated = definition::regenerate(source, &definition::Values::new(), &current);
        assert!(definition::parse(&regenerated, &TimeZone::UTC).is_ok(), "{source:?} was redrawn as {regenerated:?}");
    }
}

fn values(source: &str) {
    for field in Field::all() {
        if let Ok(items) = field.parse(source, &calendar()) {
            let printed = if field.is_list() { format!("[{}]", items.join(", ")) } else { items.concat() };
            assert_eq!(field.parse_absolute(&printed, &TimeZone::UTC).ok(), Some(items), "{field:?} {source:?}");
        }
    }
    let _ = (state::Status::parse(source), ClaimTerms::parse(source));
    let _ = (request::Message::parse(source), calendar().past(source), trail::keeping::keepable_ends(source, 20, &Default::default()));
    let _ = Time::parse(source, &TimeZone::UTC).map(|time| time.to_string());
    if let Ok(span) = Span::parse(source) {
        Time(0).plus(span).local(&TimeZone::UTC);
        span.roughly();
    }
}

fn names(source: &str) {
    let _ = (name::TaskEntry::parse(source), name::split_key(source), name::may_be_scratch(source));
    let _ = (id::TaskRef::parse(source), change::Scope::parse(source), change::CommitId::parse(source));
    let _ =
        (text::slug(source, 40), text::shorten(source, 7), text::quote(source), front_matter::scalar(source));
}
