//! Dates that are written relative to today.

use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::time::{Span, Time};
use super::{Kind, Result, text};

/// The time and the time zone in which a value is written.
#[derive(Clone, Debug)]
pub struct Calendar {
    pub now: Time,
    pub zone: TimeZone,
}

impl Calendar {
    /// The date that `today`, `tomorrow`, `monday`, `mon`, `+3d` or `+2w` means. A weekday is never today.
    pub fn relative_date(&self, written: &str) -> Option<Date> {
        let (word, today) = (written.to_lowercase(), self.now.date(&self.zone));
        let after = |days: i64| today.checked_add(jiff::Span::new().try_days(days).ok()?).ok();
        match (word.as_str(), word.strip_prefix('+')) {
            ("today", _) => Some(today),
            ("tomorrow", _) => after(1),
            (_, Some(length)) => after(days_in(length.trim_start())?),
            _ => (1..=7).filter_map(after).find(|date| is_weekday(*date, &word)),
        }
    }

    /// The moment that `--since` means: an age such as `2h`, a date or a time, or the start of `today`, `yesterday`
    /// or the latest `monday`.
    pub fn past(&self, written: &str) -> Result<Time> {
        let (word, today) = (text::trim(written).to_lowercase(), self.now.date(&self.zone));
        let mut days = std::iter::successors(Some(today), |date| date.yesterday().ok()).take(7);
        let day = match word.as_str() {
            "today" => days.next(),
            "yesterday" => days.nth(1),
            _ => days.find(|date| is_weekday(*date, &word)),
        };
        let age = Span::parse(word.trim_end_matches("ago")).map(|age| self.now.minus(age));
        age.or_else(|_| Time::parse(&day.map_or(word, |day| day.to_string()), &self.zone)).map_err(|_| {
            Kind::Invalid.because(
                format!("{} is not an age, a day or a date", text::quote(written)),
                "write it like 2h, 3d, today, yesterday, monday or 2027-01-31 14:00",
            )
        })
    }

    /// Whether a canonical `due` has passed. A date lasts for its whole day.
    pub fn has_passed(&self, due: &str) -> bool {
        match due.parse::<Date>() {
            Ok(date) if !due.contains('T') => date < self.now.date(&self.zone),
            _ => Time::parse(due, &self.zone).is_ok_and(|due| due < self.now),
        }
    }
}

fn is_weekday(date: Date, word: &str) -> bool {
    ["%A", "%a"].iter().any(|name| date.strftime(name).to_string().eq_ignore_ascii_case(word))
}

fn days_in(length: &str) -> Option<i64> {
    let (number, unit) = length.split_at(length.find(|c: char| !c.is_ascii_digit())?);
    let days = match unit.trim_start() {
        "d" | "day" | "days" => 1,
        "w" | "week" | "weeks" => 7,
        _ => return None,
    };
    number.parse::<i64>().ok()?.checked_mul(days)
}
