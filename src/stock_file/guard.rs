//! The apostrophe that makes a cell plain text, to a spreadsheet and to an import alike.

use std::borrow::Cow;

use unicode_normalization::is_nfc;

/// Text as an exported cell: no spreadsheet runs it, and an import reads it back exactly.
pub fn guard(text: &str) -> Cow<'_, str> {
    if needs_guard(text) || unguard(text).is_some() {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// The exact text of a guarded cell. Any other apostrophe is part of the text, as in `'90s`.
pub fn unguard(cell: &str) -> Option<&str> {
    let text = cell.strip_prefix('\'')?;
    let core = text.trim_start_matches('\'');
    // Shopify guards SKUs that are all digits.
    let is_number = !core.is_empty() && core.bytes().all(|byte| byte.is_ascii_digit());
    (is_number || needs_guard(core)).then_some(text)
}

/// Whether a spreadsheet would run it, or an import would tidy, skip or refuse it.
fn needs_guard(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || text.trim().len() != text.len()
        || !(text.is_ascii() || is_nfc(text))
        || is_rounded_number(text)
        || is_spreadsheet_error(text)
        || is_total(text)
}

/// What a spreadsheet makes of a barcode, such as `4.00638E+12`.
pub fn is_rounded_number(text: &str) -> bool {
    let all_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let Some((mantissa, exponent)) = text.split_once('+') else { return false };
    let Some(mantissa) = mantissa.strip_suffix(['E', 'e']) else { return false };
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    whole.len() == 1
        && !exponent.is_empty()
        && [whole, fraction, exponent].into_iter().all(all_digits)
}

pub fn is_spreadsheet_error(text: &str) -> bool {
    ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"].contains(&text)
}

pub fn is_total(text: &str) -> bool {
    let words =
        ["total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计", "合計"];
    words.iter().any(|word| text.trim_end_matches(':').eq_ignore_ascii_case(word))
}
