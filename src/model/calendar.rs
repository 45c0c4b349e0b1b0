//! Dates that are written relative to today.

use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::time::Time;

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
            _ => (1..=7).filter_map(after).find(|date| {
                ["%A", "%a"].iter().any(|name| date.strftime(name).to_string().eq_ignore_ascii_case(&word))
            }),
        }
    }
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
