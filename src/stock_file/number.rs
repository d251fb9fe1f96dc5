//! Numbers as people write them, read exactly or not at all.

use std::str::FromStr;

use unicode_normalization::UnicodeNormalization;

/// The mark between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl FromStr for DecimalMark {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("must be point or comma"),
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Fault {
    NotANumber,
    Negative,
    /// It has more decimals than were asked for.
    Fraction,
    TooLarge,
    /// Its exponent stands for digits that may have been rounded away.
    Rounded,
    /// Its one mark could part thousands or decimals.
    Ambiguous,
}

impl Fault {
    /// What follows the value in a message.
    pub fn explain(&self, text: &str) -> String {
        match self {
            Self::NotANumber => "is not a number".into(),
            Self::Negative => "is negative".into(),
            Self::Fraction => "is a fraction, and units are whole".into(),
            Self::TooLarge => "is too large".into(),
            Self::Rounded => "may have been rounded by a spreadsheet. Write all its digits".into(),
            Self::Ambiguous => {
                let digits: String = text.nfkc().filter(char::is_ascii_digit).collect();
                let (whole, fraction) = digits.split_at(digits.len().saturating_sub(3));
                format!(
                    "could be {digits}, or {whole} with the decimals {fraction}. Write it with no \
                     thousands mark, or name the decimal mark with --decimal point or --decimal comma"
                )
            }
        }
    }
}

/// The number times ten to the power of `decimals`.
pub fn parse(text: &str, decimals: u32, mark: Option<DecimalMark>) -> Result<i64, Fault> {
    // Compatibility forms make full-width digits and no-break spaces plain.
    let text: String = if text.is_ascii() { text.into() } else { text.nfkc().collect() };
    if let Some(magnitude) = without_minus(&text) {
        return Err(match parse(magnitude, decimals, mark) {
            Err(Fault::NotANumber) => Fault::NotANumber,
            _ => Fault::Negative,
        });
    }
    let text = text.strip_prefix('+').unwrap_or(&text);
    let (whole, fraction, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => {
            let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
            (whole.into(), fraction, exponent.parse::<i8>().map_err(|_| Fault::NotANumber)?)
        }
        None => split(text, mark).map(|(whole, fraction)| (whole, fraction, 0))?,
    };
    let digits = whole + fraction;
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(Fault::NotANumber);
    }
    let places = fraction.len() as i64 - i64::from(exponent);
    if places < 0 {
        return Err(Fault::Rounded);
    }
    scale(&digits, i64::from(decimals) - places)
}

/// The 3 of `-3`, of WooCommerce's `'-3`, and of an accountant's `3-` or `(3)`.
fn without_minus(text: &str) -> Option<&str> {
    let is_sign = |c: char| "-−'()".contains(c);
    let is_negative = text.trim_start_matches('\'').starts_with(['-', '−'])
        || text.ends_with(['-', '−'])
        || text.starts_with('(') && text.ends_with(')');
    is_negative.then(|| text.trim_matches(is_sign))
}

/// The decimal mark that these numbers show, unless they show none or both: `1,234.90` and `12.5`
/// show a point, and so does `1,234,567`.
pub fn shown_mark<'a>(cells: impl Iterator<Item = &'a str>) -> Option<DecimalMark> {
    let shown = |cell: &str| {
        // Without a currency's sign or code.
        let figure: String = cell.trim_matches(|c: char| !c.is_numeric()).nfkc().collect();
        match [DecimalMark::Point, DecimalMark::Comma].map(|mark| split_at(&figure, mark).is_some())
        {
            [true, false] => Some(DecimalMark::Point),
            [false, true] => Some(DecimalMark::Comma),
            _ => None,
        }
    };
    let mut marks = cells.filter(|cell| cell.contains(['.', ',', '．', '，'])).filter_map(shown);
    marks.next().filter(|first| marks.all(|mark| mark == *first))
}

fn scale(digits: &str, power: i64) -> Result<i64, Fault> {
    let (kept, dropped) = digits.split_at(digits.len().saturating_sub((-power).max(0) as usize));
    if dropped.bytes().any(|digit| digit != b'0') {
        return Err(Fault::Fraction);
    }
    let number: i64 =
        if kept.is_empty() { 0 } else { kept.parse().map_err(|_| Fault::TooLarge)? };
    number.checked_mul(10_i64.pow(power.max(0) as u32)).ok_or(Fault::TooLarge)
}

/// The whole part without its thousands marks, and the fraction.
fn split(text: &str, mark: Option<DecimalMark>) -> Result<(String, &str), Fault> {
    match (mark, split_at(text, DecimalMark::Point), split_at(text, DecimalMark::Comma)) {
        (None, Some(point), Some(comma)) if point != comma => Err(Fault::Ambiguous),
        (Some(DecimalMark::Comma), point, comma) => comma.or(point).ok_or(Fault::NotANumber),
        (_, point, comma) => point.or(comma).ok_or(Fault::NotANumber),
    }
}

/// The same, if the text is a number when read with this decimal mark.
fn split_at(text: &str, mark: DecimalMark) -> Option<(String, &str)> {
    let mark = if mark == DecimalMark::Point { '.' } else { ',' };
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let is_plain = fraction.bytes().all(|byte| byte.is_ascii_digit());
    Some((ungroup(whole).filter(|_| is_plain)?, fraction))
}

/// Digits that stand alone, or in threes (twos, in India) with one kind of mark between them.
fn ungroup(whole: &str) -> Option<String> {
    let Some(mark) = whole.chars().find(|c| !c.is_ascii_digit()) else { return Some(whole.into()) };
    let groups: Vec<_> = whole.split(mark).collect();
    let [first, middle @ .., last] = &groups[..] else { return None };
    let is_grouped = ".,'’ ".contains(mark)
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && middle.iter().all(|group| group.len() == 3 || group.len() == 2 && mark == ',')
        && last.len() == 3;
    Some(groups.concat()).filter(|digits| is_grouped && digits.bytes().all(|b| b.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::{DecimalMark::*, Fault::*, parse};

    #[test]
    fn a_number_with_one_reading_is_read_exactly() {
        let cents = [
            ("0", 0),
            ("19.99", 1999),
            ("19,9", 1990),
            (".5", 50),
            ("0,500", 50),
            ("7.0000", 700),
            ("1234.500", 123_450),
            ("1,234.5", 123_450),
            ("1.234,5", 123_450),
            ("1\u{202f}234,5", 123_450),
            ("1'234.50", 123_450),
            ("1.234.567", 123_456_700),
            ("12,34,567", 123_456_700),
            ("１２．５", 1250),
            ("1.299e+02", 12990),
            ("+3", 300),
        ];
        for (text, expected) in cents {
            assert_eq!(parse(text, 2, None), Ok(expected), "{text}");
        }
    }

    #[test]
    fn any_other_is_refused_for_its_own_reason() {
        let counts = [
            ("1,234", Ambiguous),
            ("5.000", Ambiguous),
            ("2.5", Fraction),
            ("-1", Negative),
            ("'-1", Negative),
            ("(1)", Negative),
            ("1-", Negative),
            ("1.23457E+11", Rounded),
            ("99999999999999999999", TooLarge),
            ("1,2,3", NotANumber),
            ("12 34", NotANumber),
            ("1.10.2027", NotANumber),
            ("NaN", NotANumber),
            ("-", NotANumber),
            (".", NotANumber),
        ];
        for (text, expected) in counts {
            assert_eq!(parse(text, 0, None), Err(expected), "{text}");
        }
    }

    #[test]
    fn naming_the_decimal_mark_settles_an_ambiguous_number() {
        assert_eq!(parse("1,200", 0, Some(Point)), Ok(1200));
        assert_eq!(parse("1.200", 0, Some(Comma)), Ok(1200));
        assert_eq!(parse("1,200", 2, Some(Comma)), Ok(120));
    }
}
