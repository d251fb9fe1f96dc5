//! Stock files: CSV as shops and spreadsheets save it.
