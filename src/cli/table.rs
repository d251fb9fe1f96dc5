//! The server's JSON, laid out for people.

use comfy_table::{CellAlignment, Table, presets::NOTHING};
use serde_json::Value;

use super::inert::inert;
use crate::stock_file::MajorUnits;

/// A heading, and the path of the field that goes under it, such as `event/type`.
pub type Column = (&'static str, &'static str);

/// A row for each value, with numbers aligned on the right.
pub fn rows(values: &[Value], columns: &[Column]) -> Vec<String> {
    let mut table = Table::new();
    table.set_header(columns.iter().map(|(heading, _)| heading.to_uppercase()));
    table.add_rows(values.iter().map(|value| columns.iter().map(|(_, path)| cell(value, path))));
    for (column, (_, path)) in table.column_iter_mut().zip(columns) {
        let is_figure = |value: &Value| value.is_number() || value["amount"].is_number();
        if values.iter().any(|value| is_figure(field(value, path))) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    lines(table)
}

/// A line for each field of one value that is set.
pub fn fields(value: &Value, columns: &[Column]) -> Vec<String> {
    let set = columns.iter().filter(|(_, path)| !field(value, path).is_null());
    let mut table = Table::new();
    table.add_rows(set.map(|(heading, path)| [heading.to_string(), cell(value, path)]));
    lines(table)
}

fn lines(mut table: Table) -> Vec<String> {
    table.load_style(NOTHING).column_iter_mut().for_each(|column| {
        column.set_padding((0, 2));
    });
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}

fn field<'a>(value: &'a Value, path: &str) -> &'a Value {
    value.pointer(&format!("/{path}")).unwrap_or(&Value::Null)
}

pub fn cell(value: &Value, path: &str) -> String {
    let text = match field(value, path) {
        Value::String(time) if path == "at" || path.ends_with("_at") || path.ends_with("_time") => {
            to_the_second(time)
        }
        metadata if path == "metadata" => metadata.to_string(),
        other => plain(other),
    };
    inert(&text).into()
}

fn plain(value: &Value) -> String {
    const MOST_LISTED: usize = 3;
    if let Some((amount, code)) = value["amount"].as_i64().zip(value["currency"].as_str()) {
        return format!("{} {code}", MajorUnits::new(amount, code));
    }
    if let Some((quantity, sku)) = value["quantity"].as_i64().zip(value["sku"].as_str()) {
        return format!("{quantity} x {sku}");
    }
    match value {
        Value::Null => "-".into(),
        Value::Array(values) if values.is_empty() => "-".into(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
        Value::String(text) => text.clone(),
        Value::Array(values) if values.len() > MOST_LISTED => {
            format!("{} and {} more", plain(&values[0]), values.len() - 1)
        }
        Value::Array(values) => values.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// Drops the fraction of a second. The result is still a time that the commands accept.
fn to_the_second(time: &str) -> String {
    time.split_once('.').map_or_else(|| time.into(), |(seconds, _)| format!("{seconds}Z"))
}
