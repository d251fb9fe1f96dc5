//! Users' text, made safe to show on a terminal.

use std::{borrow::Cow, fmt::Write as _};

/// Text on one line, with what a terminal would act on spelled out, as in `\u{1b}`.
pub fn inert(text: &str) -> Cow<'_, str> {
    escape(text, |out, c| write!(out, "{}", c.escape_default()))
}

/// The same JSON on one line. JSON lets DEL and the C1 controls stand bare in strings, and allows
/// tabs and line breaks only between them.
pub fn inert_json(json: &str) -> Cow<'_, str> {
    escape(json, |out, c| match c {
        '\t' | '\n' | '\r' => out.write_char(' '),
        _ => write!(out, "\\u{:04x}", u32::from(c)),
    })
}

fn escape(text: &str, spell: impl Fn(&mut String, char) -> std::fmt::Result) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) {
            spell(&mut escaped, c).ok()
        } else {
            escaped.write_char(c).ok()
        };
    }
    escaped.into()
}

/// Characters that move the cursor, start an escape sequence or reorder the text around them.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
