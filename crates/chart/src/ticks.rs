//! Round numbers for ticks, and labels for them.

use std::f64::consts::LN_10;

/// About `count` multiples of 1, 2 or 5 times a power of ten.
pub fn linear(low: f64, high: f64, count: usize) -> Vec<f64> {
    let rough = (high - low) / count as f64;
    let power = 10f64.powf(rough.log10().floor());
    let step = power * [1.0, 2.0, 5.0].into_iter().find(|step| step * power >= 0.8 * rough).unwrap_or(10.0);
    let first = (low / step - 1e-9).ceil();
    (0..=2 * count).map(|i| (first + i as f64) * step).collect()
}

/// Ticks between two base-10 logarithms: whole decades, or finer where there are few.
pub fn log(low: f64, high: f64, count: usize) -> Vec<f64> {
    let decades = high - low;
    let leads: &[f64] = match decades {
        ..0.9 => return linear(10f64.powf(low), 10f64.powf(high), count),
        ..2.2 => &[1.0, 2.0, 5.0],
        ..3.0 => &[1.0, 3.0],
        _ => &[1.0],
    };
    let stride = (decades / (count + 2) as f64).ceil() as i32;
    let powers = (low.floor() as i32..=high.ceil() as i32).filter(|power| power % stride == 0);
    powers.flat_map(|power| leads.iter().map(move |lead| lead * 10f64.powi(power))).collect()
}

/// Zero, and decades on each side of it, between two values of asinh(x / unit) / ln 10.
pub fn signed(unit: f64, low: f64, high: f64, count: usize) -> Vec<f64> {
    if high - low < 2.0 {
        return linear(unit * (low * LN_10).sinh(), unit * (high * LN_10).sinh(), count.min(4));
    }
    let stride = ((high - low) / (count + 3) as f64).ceil() as i32;
    let side = |sign: f64, reach: f64| {
        // A decade lies at about its power plus log 2. A side too short for a stride still gets its last decade.
        let last = (reach - 2f64.log10()).floor() as i32;
        let powers = (i32::from(stride > 1)..=last)
            .filter(move |&power| power % stride == 0 || (power == last && last < stride));
        powers.map(move |power| sign * unit * 10f64.powi(power))
    };
    side(-1.0, -low).chain([0.0]).chain(side(1.0, high)).collect()
}

/// Labels in one notation, with just enough digits to be exact.
pub fn labels(values: &[f64]) -> Vec<String> {
    let sizes = || values.iter().map(|value| value.abs()).filter(|&size| size > 0.0);
    let short = |size: f64| digits(size).0.len() <= 3;
    let scientific = sizes().any(|size| !(0.99e-3..1e5).contains(&size)) && sizes().all(short);
    let label = |&value: &f64| {
        let (lead, power) = digits(value.abs());
        let size = match lead.as_str() {
            "0" => return lead,
            _ if !scientific || (0..=1).contains(&power) => {
                format!("{lead}e{power}").parse().map_or(lead.clone(), |size: f64| size.to_string())
            }
            "1" => format!("10{}", superscript(power)),
            _ => format!("{lead}×10{}", superscript(power)),
        };
        if value < 0.0 { format!("−{size}") } else { size }
    };
    values.iter().map(label).collect()
}

/// The mantissa, rid of rounding noise, and the exponent.
fn digits(size: f64) -> (String, i32) {
    let text = format!("{size:.13e}");
    let (lead, power) = text.split_once('e').unwrap_or((&text, "0"));
    (lead.trim_end_matches('0').trim_end_matches('.').to_owned(), power.parse().unwrap_or(0))
}

fn superscript(power: i32) -> String {
    const DIGITS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    power.to_string().chars().map(|c| c.to_digit(10).map_or('⁻', |digit| DIGITS[digit as usize])).collect()
}

#[cfg(test)]
mod tests {
    use super::labels;

    #[test]
    fn labels_are_short_and_distinct() {
        assert_eq!(labels(&[-0.1, 0.0, 0.1 * 3.0]), ["−0.1", "0", "0.3"]);
        assert_eq!(labels(&[1e-6, 3e-3, 1.0]), ["10⁻⁶", "3×10⁻³", "1"]);
        assert_eq!(labels(&[1.7e9, 1.7e9 + 5.0]), ["1700000000", "1700000005"]);
    }
}
