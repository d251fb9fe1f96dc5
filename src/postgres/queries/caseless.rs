//! Searching text in any letter case, whatever the database's locale.
//!
//! In the "C" locale, PostgreSQL's `lower` changes only ASCII letters. Of the others, only those in
//! the search can matter, so `translate` is given just those, and an ASCII search does without it.

use unicode_normalization::UnicodeNormalization;

/// A query takes `text`, `from` and `to` as its first three parameters.
pub(super) struct Caseless {
    /// What is searched for, in lower case.
    pub text: String,
    /// The other forms of its letters beyond ASCII.
    pub from: String,
    /// The letter of `text` that each of those stands for.
    pub to: String,
}

impl Caseless {
    pub fn new(search: &str) -> Self {
        let text: String = search.nfc().map(lower).collect();
        // No change of case leads to the last two: a word's final sigma, and the capital sharp s.
        let forms = text.chars().map(upper).chain(['ς', 'ẞ']);
        let needed =
            |form: &char| !form.is_ascii() && !text.contains(*form) && text.contains(lower(*form));
        let (from, to) = forms.filter(needed).map(|form| (form, lower(form))).unzip();
        Self { text, from, to }
    }

    /// The SQL condition that `expression` contains the search.
    pub fn is_in(expression: &str) -> String {
        let lowered = format!("lower({expression} COLLATE \"C\")");
        format!(
            "strpos(CASE WHEN $2 = '' THEN {lowered} ELSE translate({lowered}, $2, $3) END, $1) > 0"
        )
    }
}

fn lower(letter: char) -> char {
    // The capital of the Turkish dotless i is the ASCII one, whose small letter is another.
    if letter == 'ı' {
        return letter;
    }
    single(upper(letter).to_lowercase()).unwrap_or(letter)
}

fn upper(letter: char) -> char {
    single(letter.to_uppercase()).unwrap_or(letter)
}

/// `translate` can change a letter only into one other.
fn single(mut letters: impl ExactSizeIterator<Item = char>) -> Option<char> {
    if letters.len() == 1 { letters.next() } else { None }
}
