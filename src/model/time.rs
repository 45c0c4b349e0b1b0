//! Instants and lengths of time, as people write them. Nothing here reads a clock.

use std::fmt;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Kind, Result, text};

/// Milliseconds since the Unix epoch. In JSON it is RFC 3339 text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

impl Time {
    pub const EARLIEST: Self = Self(i64::MIN);
    pub const NEVER: Self = Self(i64::MAX);

    pub fn plus(self, span: Span) -> Self {
        Self(self.0.saturating_add(span.millis()))
    }

    pub fn minus(self, span: Span) -> Self {
        Self(self.0.saturating_sub(span.millis()))
    }

    pub fn since(self, earlier: Self) -> Span {
        Span(u32::try_from(self.0.saturating_sub(earlier.0).max(0) / 1000).unwrap_or(u32::MAX))
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(if self.0 < 0 {
            Timestamp::MIN
        } else {
            Timestamp::MAX
        })
    }

    pub fn date(self, zone: &TimeZone) -> Date {
        self.timestamp().to_zoned_datetime(zone.clone()).date()
    }

    pub fn format(self, pattern: &str, zone: &TimeZone) -> String {
        self.timestamp().to_zoned_datetime(zone.clone()).strftime(pattern).to_string()
    }

    pub fn local(self, zone: &TimeZone) -> String {
        self.format("%Y-%m-%d %H:%M:%S", zone)
    }

    /// An ISO date or time; one with no offset is in `zone`.
    pub fn parse(written: &str, zone: &TimeZone) -> Result<Self> {
        let iso = to_iso(written);
        let local = || {
            iso.parse::<DateTime>().ok()?.to_zoned_datetime(zone.clone()).ok().map(|zoned| zoned.timestamp())
        };
        iso.parse::<Timestamp>().ok().or_else(local).map(|at| Self(at.as_millisecond())).ok_or_else(|| {
            Kind::Invalid.because(
                format!("{} is not a date or a time", text::quote(written)),
                "write the year first: 2027-01-31, or 2027-01-31 14:00",
            )
        })
    }
}

/// A date or a time as people write it, in the form that jiff parses.
pub fn to_iso(written: &str) -> String {
    let words: Vec<&str> = text::trim(written).split_whitespace().collect();
    let mut iso = words.join(" ").to_uppercase().replace(" UTC", "Z").replace(" +", "+").replace(" -", "-");
    if iso.find('/') == Some(4) {
        iso = iso.replacen('/', "-", 2);
    }
    iso
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let at: Timestamp = String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)?;
        Ok(Self(at.as_millisecond()))
    }
}

/// A length of time in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span(pub u32);

const MINUTE: u32 = 60;
const HOUR: u32 = 60 * MINUTE;
const DAY: u32 = 24 * HOUR;

impl Span {
    pub const fn minutes(minutes: u32) -> Self {
        Self(minutes.saturating_mul(MINUTE))
    }

    pub fn millis(self) -> i64 {
        i64::from(self.0) * 1000
    }

    pub fn duration(self) -> std::time::Duration {
        std::time::Duration::from_secs(self.0.into())
    }

    /// Elapsed time, such as a lease or an age: `90s`, `1h30`, `30d`. A bare number is minutes.
    pub fn parse(written: &str) -> Result<Self> {
        measure(written).map(|(span, _)| span).ok_or_else(|| {
            Kind::Invalid.because(
                format!("{} is not a length of time", text::quote(written)),
                "write it like 30s, 45m, 1h 30m or 7d",
            )
        })
    }

    /// An age beyond which something is erased for good. `90` may be meant as days, and `6M` or `6m` as months.
    pub fn parse_plain_age(written: &str) -> Result<Self> {
        let age = Self::parse(written)?;
        let first_unit = written.split(|c: char| !c.is_alphabetic()).find(|unit| !unit.is_empty());
        if age.0 > 0 && first_unit.is_none_or(|unit| unit.eq_ignore_ascii_case("m")) {
            return Err(Kind::Invalid.because(
                format!("{} is ambiguous: it could be minutes, days or months", text::quote(written)),
                "give days, weeks, hours or minutes, as in 180d, 26w, 12h or 30min",
            ));
        }
        Ok(age)
    }

    /// Working time, in whole minutes. A day of work has no agreed length, so days are refused.
    pub fn parse_estimate(written: &str) -> Result<Self> {
        let refuse =
            |why: &str, fix: &str| Kind::Invalid.because(format!("{} {why}", text::quote(written)), fix);
        match measure(written) {
            Some((_, unit)) if unit >= DAY => {
                Err(refuse("is ambiguous: a day may be 8 or 24 hours", "write hours, such as 8h"))
            }
            Some((span, _)) => Ok(Self::minutes(span.0.div_ceil(MINUTE))),
            None => Err(refuse("is not an estimate", "write it like 45m, 2h or 1h 30m")),
        }
    }

    /// Only its largest unit, such as `3h`, for showing an age.
    pub fn roughly(self) -> String {
        match self.0 {
            0..MINUTE => "under 1m".to_owned(),
            seconds @ MINUTE..HOUR => format!("{}m", seconds / MINUTE),
            seconds if seconds < 2 * DAY => format!("{}h", seconds / HOUR),
            seconds => format!("{}d", seconds / DAY),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts = [(self.0 / HOUR, 'h'), (self.0 % HOUR / MINUTE, 'm'), (self.0 % MINUTE, 's')];
        let mut separator = "";
        for (amount, unit) in parts.into_iter().filter(|part| part.0 > 0) {
            write!(f, "{separator}{amount}{unit}")?;
            separator = " ";
        }
        if self.0 == 0 { f.write_str("0m") } else { Ok(()) }
    }
}

/// Adds up amounts whose units go from large to small. Also returns the largest unit.
fn measure(written: &str) -> Option<(Span, u32)> {
    let lower = text::trim(written).to_lowercase();
    let mut rest = lower.trim_start_matches(['~', ' ']);
    let (mut seconds, mut largest, mut previous) = (0.0, 0, u32::MAX);
    while !rest.is_empty() {
        let (number, after) = take(rest, |c| c.is_ascii_digit() || c == '.' || c == ',');
        let (word, after) = take(after.trim_start(), |c| c.is_alphabetic() || c == ':');
        let unit = match word {
            "w" | "wk" | "week" | "weeks" => 7 * DAY,
            "d" | "day" | "days" => DAY,
            "h" | "hr" | "hrs" | "hour" | "hours" => HOUR,
            ":" if previous == u32::MAX => HOUR,
            "m" | "min" | "mins" | "minute" | "minutes" => MINUTE,
            "" if previous == u32::MAX || previous == HOUR => MINUTE,
            "s" | "sec" | "secs" | "second" | "seconds" => 1,
            _ => return None,
        };
        // `1,500` is a thousand and a half in one country and one and a half in the next.
        if unit >= previous || number.split_once(',').is_some_and(|(_, decimals)| decimals.len() == 3) {
            return None;
        }
        seconds += number.replace(',', ".").parse::<f64>().ok()? * f64::from(unit);
        (largest, previous) = (largest.max(unit), unit);
        rest = after.trim_start_matches(|c: char| c.is_whitespace() || c == ',').trim_start_matches("and ");
    }
    (largest > 0 && seconds < f64::from(u32::MAX - MINUTE)).then(|| (Span(seconds.round() as u32), largest))
}

fn take(text: &str, wanted: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()))
}
