//! Aligned columns, fitted to a width.

use console::{Alignment, Style, measure_text_width, pad_str, truncate_str};

const GAP: &str = "  ";
/// The last column takes what is left, but the others shrink before it gets less than this.
const LAST_COLUMN_LEAST: usize = 24;
const COLUMN_LEAST: usize = 12;

#[derive(Default)]
pub struct Cell {
    text: String,
    style: Style,
    /// It is of no use once cut, as an id is.
    whole: bool,
}

impl Cell {
    pub fn styled(text: impl Into<String>, style: Style) -> Self {
        Self { text: text.into(), style, whole: false }
    }

    pub fn whole(self) -> Self {
        Self { whole: true, ..self }
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::styled(text, Style::new())
    }
}

pub struct Table {
    heading: Vec<Cell>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new(heading: &[&str]) -> Self {
        Self {
            heading: heading.iter().map(|name| Cell::styled(*name, Style::new().dim())).collect(),
            rows: Vec::new(),
        }
    }

    pub fn push(&mut self, row: Vec<Cell>) {
        self.rows.push(row);
    }

    /// The heading's line, then one for each row. A column that is empty throughout is left out.
    pub fn lines(&self, width: usize) -> Vec<String> {
        let widths = self.widths(width);
        let line = |row: &Vec<Cell>| {
            let cells =
                row.iter().zip(&widths).filter(|(_, width)| **width > 0).map(|(cell, &width)| {
                    let text = if measure_text_width(&cell.text) > width {
                        truncate_str(&cell.text, width, "…")
                    } else {
                        (&cell.text).into()
                    };
                    pad_str(&cell.style.apply_to(text).to_string(), width, Alignment::Left, None)
                        .into_owned()
                });
            cells.collect::<Vec<_>>().join(GAP).trim_end().to_owned()
        };
        [&self.heading].into_iter().chain(&self.rows).map(line).collect()
    }

    pub fn render(&self, width: usize) -> String {
        self.lines(width).join("\n")
    }

    fn widths(&self, width: usize) -> Vec<usize> {
        let cells = |column: usize| self.rows.iter().filter_map(move |row| row.get(column));
        let natural = |(column, name): (usize, &Cell)| match cells(column)
            .map(|cell| measure_text_width(&cell.text))
            .max()
        {
            None | Some(0) => 0,
            Some(widest) => widest.max(name.text.len()),
        };
        let mut widths: Vec<usize> = self.heading.iter().enumerate().map(natural).collect();
        let may_shrink: Vec<bool> =
            (0..widths.len()).map(|column| !cells(column).any(|cell| cell.whole)).collect();
        let Some((last, others)) = widths.split_last_mut() else { return widths };
        let left = |others: &[usize]| {
            width.saturating_sub(
                others.iter().filter(|width| **width > 0).map(|width| width + GAP.len()).sum(),
            )
        };
        while left(others) < LAST_COLUMN_LEAST.min(*last) {
            let shrinkable = others
                .iter_mut()
                .zip(&may_shrink)
                .filter(|(width, may)| **may && **width > COLUMN_LEAST);
            let Some((widest, _)) = shrinkable.max_by_key(|(width, _)| **width) else { break };
            *widest -= 1;
        }
        if may_shrink[others.len()] {
            *last = left(others).min(*last);
        }
        widths
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_align_and_the_last_column_gives_way() {
        let mut table = Table::new(&["ID", "EMPTY", "TASK"]);
        table.push(vec!["購物".into(), "".into(), "x".repeat(50).into()]);
        table.push(vec!["a".into(), "".into(), "short".into()]);
        assert_eq!(
            table.lines(40),
            ["ID    TASK".into(), format!("購物  {}…", "x".repeat(33)), "a     short".into()]
        );
    }
}
