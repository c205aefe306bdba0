//! Dates and times, as days since 1970-01-01.

use crate::cell::Tag;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::Pieces;
use jiff::{SignedDuration, Timestamp};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const SECONDS_PER_DAY: f64 = 86_400.0;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// Writes days since 1970-01-01 as an ISO date, with the time to the millisecond unless it is midnight.
/// Gives `None` outside the years -9999 to 9999.
///
/// ```
/// assert_eq!(sparsegp_table::format_date(19_753.5).unwrap(), "2024-01-31T12:00:00");
/// ```
pub fn format_date(days: f64) -> Option<String> {
    let milliseconds = days.is_finite().then(|| (days * SECONDS_PER_DAY * 1e3).round() as i64)?;
    let moment = EPOCH.checked_add(SignedDuration::from_millis(milliseconds)).ok()?;
    Some(if moment.time() == Time::midnight() { moment.date().to_string() } else { moment.to_string() })
}

fn days(since_epoch: SignedDuration) -> f64 {
    since_epoch.as_secs_f64() / SECONDS_PER_DAY
}

/// Reads a date with an optional time. Where day and month could swap, the day is taken to be first.
pub(crate) fn read(text: &str) -> Option<(Tag, f64)> {
    if !(7..=64).contains(&text.len()) || text.bytes().filter(u8::is_ascii_digit).count() < 4 {
        return None;
    }
    read_iso(text).or_else(|| read_spelt(text, false))
}

/// Reads again a date tagged [`Tag::EitherFirst`].
pub(crate) fn read_month_first(text: &str) -> f64 {
    read_spelt(text, true).map_or(f64::NAN, |(_, days)| days)
}

/// Translates the common fields of a Java `SimpleDateFormat` pattern, as ARFF has them, for [`convert_to_iso`].
pub(crate) fn translate_java_pattern(pattern: &str) -> String {
    let fields = [
        ("yyyy", "%Y"),
        ("MMM", "%b"),
        ("MM", "%m"),
        ("dd", "%d"),
        ("HH", "%H"),
        ("mm", "%M"),
        ("ss", "%S"),
        ("'", ""),
    ];
    fields.iter().fold(pattern.into(), |format: String, (java, strptime)| format.replace(java, strptime))
}

/// `text` as an ISO date, if it has the `strptime` format.
pub(crate) fn convert_to_iso(text: &str, format: &str) -> Option<String> {
    format_date(days(DateTime::strptime(format, text).ok()?.duration_since(EPOCH)))
}

fn read_iso(text: &str) -> Option<(Tag, f64)> {
    matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', ..] | [_, _, _, _, _, _, _, _, b'T', ..]).then_some(())?;
    let pieces = Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default()).duration_since(EPOCH);
    Some(match pieces.to_numeric_offset() {
        Some(offset) => (Tag::Instant, days(local - SignedDuration::from_secs(offset.seconds().into()))),
        None => (Tag::Date, days(local)),
    })
}

fn read_spelt(text: &str, month_first: bool) -> Option<(Tag, f64)> {
    let (date, time) = match text.find(':') {
        Some(colon) => text[..colon].rfind([' ', 'T']).map(|at| (&text[..at], &text[at + 1..]))?,
        None => (text, ""),
    };
    let (tag, date) = read_day(date, month_first)?;
    if time.is_empty() {
        return Some((tag, days(date.to_datetime(Time::midnight()).duration_since(EPOCH))));
    }
    let clock = ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S%.f %p"];
    if let Some(time) = clock.iter().find_map(|format| Time::strptime(format, time).ok()) {
        return Some((tag, days(date.to_datetime(time).duration_since(EPOCH))));
    }
    // Offsets set apart by a space, as in "2024-01-31 12:00:00 UTC".
    let time = time.replace("UTC", "Z").replace("GMT", "Z").replace(' ', "");
    let instant: Timestamp = format!("{date}T{time}").parse().ok().filter(|_| tag == Tag::Date)?;
    Some((Tag::Instant, days(instant.as_duration())))
}

/// Two-digit years are not read: their century and their place are both guesses.
fn read_day(text: &str, month_first: bool) -> Option<(Tag, Date)> {
    let mut parts = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    let (a, b, c) = (parts.next()?, parts.next()?, parts.next());
    let small = |part: &str| part.parse::<i8>().ok().filter(|_| part.len() <= 2);
    let year = |part: &str| part.parse::<i16>().ok().filter(|&year| part.len() == 4 && year >= 1000);
    let named = |part: &str| {
        let starts = |month: &&str| month.get(..part.len()).is_some_and(|start| start.eq_ignore_ascii_case(part));
        MONTHS.iter().position(starts).filter(|_| part.len() >= 3).map(|index| index as i8 + 1)
    };
    let (tag, year, month, day) = match (year(a), c) {
        _ if parts.next().is_some() => return None,
        (Some(year), None) if b.len() == 2 && text.contains(['-', '/']) => (Tag::Date, year, small(b)?, 1),
        (None, None) => (Tag::Date, year(b)?, named(a)?, 1),
        (Some(year), c) => (Tag::Date, year, named(b).or(small(b))?, small(c?)?),
        (None, Some(c)) => match (named(a), named(b)) {
            (Some(month), _) => (Tag::Date, year(c)?, month, small(b)?),
            (_, Some(month)) => (Tag::Date, year(c)?, month, small(a)?),
            _ => match (small(a)?, small(b)?) {
                (a, b) if a == b => (Tag::Date, year(c)?, a, b),
                (day @ 13.., month) => (Tag::DayFirst, year(c)?, month, day),
                (month, day @ 13..) => (Tag::MonthFirst, year(c)?, month, day),
                (month, day) if month_first => (Tag::EitherFirst, year(c)?, month, day),
                (day, month) => (Tag::EitherFirst, year(c)?, month, day),
            },
        },
    };
    Some((tag, Date::new(year, month, day).ok()?))
}
