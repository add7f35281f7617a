//! Results, on standard output.

use anyhow::Result;
use lsi_engine::console;
use serde::Serialize;
use serde_json::Value;

use crate::Context;

impl Context {
    /// Prints `value` if JSON was asked for, and otherwise the text.
    pub fn print(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        console::print(&if self.json { serde_json::to_string_pretty(value)? } else { text() })
    }
}

/// Lines with aligned columns.
pub fn columns<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// The figures of a `summary.json`, rounded for reading.
pub fn figures(summary: &Value) -> String {
    fn rounded(value: &Value) -> String {
        match value {
            Value::Number(number) if number.is_f64() => format!("{:.3}", number.as_f64().unwrap_or_default()),
            Value::Array(items) => items.iter().map(rounded).collect::<Vec<_>>().join(" to "),
            other => other.to_string(),
        }
    }
    let known = summary.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    columns(known.map(|(name, value)| [format!("  {name}"), rounded(value)]))
}
