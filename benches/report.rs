//! Medians, tables and the chart.

use std::{fmt::Write, fs, path::Path};

use anyhow::{Context, Result};

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median of `rounds` measurements.
pub async fn median_of(
    rounds: usize,
    mut measure: impl AsyncFnMut() -> Result<f64>,
) -> Result<f64> {
    let mut values = Vec::new();
    for _ in 0..rounds {
        values.push(measure().await?);
    }
    Ok(median(values))
}

/// Whole, with thousands marked.
pub fn whole(number: f64) -> String {
    indicatif::HumanCount(number.round() as u64).to_string()
}

/// To three figures or so.
pub fn brief(number: f64) -> String {
    match number {
        ..10.0 => format!("{number:.2}"),
        ..100.0 => format!("{number:.1}"),
        _ => whole(number),
    }
}

#[derive(Default)]
pub struct Findings {
    pub markdown: String,
    pub chart: Option<String>,
}

impl Findings {
    /// Starts a table. `columns` are separated by ` | `; all but the first hold figures.
    pub fn table(&mut self, columns: &str) {
        let gap = if self.markdown.is_empty() { "" } else { "\n" };
        let rule = "---:|".repeat(columns.matches(" | ").count());
        self.markdown += &format!("{gap}| {columns} |\n|---|{rule}\n");
    }

    /// A paragraph of its own.
    pub fn note(&mut self, text: String) {
        eprintln!("  {text}");
        let gap = if self.markdown.is_empty() { "" } else { "\n" };
        self.markdown += &format!("{gap}{text}\n");
    }

    /// A row that compares two figures.
    pub fn ratio(&mut self, what: &str, ours: f64, theirs: f64) {
        self.row(format!("{what} | {} | {} | {:.2}x", brief(ours), brief(theirs), ours / theirs));
    }

    pub fn row(&mut self, cells: String) {
        eprintln!("  {cells}");
        self.markdown += &format!("| {cells} |\n");
    }

    /// Replaces what stands between `<!-- name -->` and `<!-- end -->`.
    pub fn publish(&self, name: &str) -> Result<()> {
        let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
        let (page, mark) =
            (fs::read_to_string(docs.join("benchmarks.md"))?, format!("<!-- {name} -->"));
        let (before, rest) =
            page.split_once(&mark).with_context(|| format!("no {mark} in the page"))?;
        let (_, after) = rest.split_once("<!-- end -->").context("no <!-- end --> in the page")?;
        fs::write(
            docs.join("benchmarks.md"),
            format!("{before}{mark}\n{}<!-- end -->{after}", self.markdown),
        )?;
        if let Some(chart) = &self.chart {
            fs::write(docs.join(format!("{name}.svg")), chart)?;
        }
        Ok(())
    }
}

pub struct Bar {
    pub label: &'static str,
    pub value: f64,
    /// What was seen to go wrong, if anything.
    pub flaw: Option<&'static str>,
}

pub fn bar_chart(title: &str, mut bars: Vec<Bar>) -> String {
    bars.sort_by(|a, b| b.value.total_cmp(&a.value));
    let (height, longest) = (56 + 28 * bars.len(), bars[0].value);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 {height}" font-family="system-ui, sans-serif" font-size="14" fill="#1f2328">
<rect width="860" height="{height}" rx="8" fill="#fff"/>
<text x="16" y="28" font-size="16" font-weight="600">{title}</text>
"##
    );
    for (index, Bar { label, value, flaw }) in bars.iter().enumerate() {
        let (top, width) = (44 + 28 * index, (380.0 * value / longest).max(1.0));
        let colour = match flaw {
            Some(_) => "#d9822b",
            None if *label == "Stockade" => "#1a7f64",
            None => "#8c959f",
        };
        let (line, after) = (top + 15, 288.0 + width);
        let figure = flaw.map_or(whole(*value), |flaw| format!("{} ({flaw})", whole(*value)));
        writeln!(
            svg,
            r#"<text x="272" y="{line}" text-anchor="end">{label}</text><rect x="280" y="{top}" width="{width:.0}" height="20" rx="2" fill="{colour}"/><text x="{after:.0}" y="{line}">{figure}</text>"#
        )
        .expect("writing to a string cannot fail");
    }
    svg + "</svg>\n"
}
