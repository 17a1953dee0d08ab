//! Points in a table of text, as spreadsheets, NumPy, pandas and ANTs write it.

use anyhow::{Result, bail, ensure};

/// The numbers of all points, one after the other. Each has `record` numbers, of which `axes` are coordinates.
///
/// Lines before the first point are titles. If the last of them names columns x, y and z, those are taken, and the
/// others left alone.
pub fn from_table(text: &str, axes: usize, record: usize) -> Result<Vec<f64>> {
    // The last line with a digit in it is a point, and so shows what parts the cells.
    let last =
        text.lines().rfind(|line| line.contains(|c: char| c.is_ascii_digit()) && !line.starts_with('#'));
    let Some(last) = last else { bail!("it has no points") };
    let outside_quotes: String = last.trim().split('"').step_by(2).collect();
    let delimiter =
        [b';', b'\t', b'|', b','].into_iter().find(|&mark| outside_quotes.contains(char::from(mark)));
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter.unwrap_or(b' ')).has_headers(false).flexible(true).trim(csv::Trim::All);
    let commas_may_be_points = matches!(delimiter, Some(b';' | b'\t' | b'|')) && !last.contains('.');

    let (mut values, mut columns) = (Vec::new(), None);
    for row in reader.from_reader(text.as_bytes()).records() {
        let row = row?;
        let line = row.position().map_or(0, csv::Position::line);
        let mut cells = Vec::from_iter(row.iter().filter(|cell| delimiter.is_some() || !cell.is_empty()));
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        let number = |cell: &str| {
            if commas_may_be_points { cell.replace(',', ".") } else { cell.into() }.parse::<f64>().ok()
        };
        // A spreadsheet's errors, such as #N/A, are no comments.
        let is_error = |cell: &str| cell == "#N/A" || cell.ends_with(['!', '?']) && !cell.contains(' ');
        let comment = cells.first().is_some_and(|cell| cell.starts_with(['#', '`']) && !is_error(cell));
        if values.is_empty() && (comment || !cells.iter().any(|cell| number(cell).is_some())) {
            columns = named_columns(&cells, axes, record).or(columns);
            continue;
        } else if cells.is_empty() || comment {
            continue;
        }
        let picked = match &columns {
            Some(columns) => {
                Vec::from_iter(columns.iter().map(|&column| cells.get(column).copied().unwrap_or_default()))
            }
            None => cells.into_iter().skip_while(|cell| cell.is_empty()).collect(),
        };
        ensure!(
            picked.len() == record,
            "its line {line} has {} cells, and a point has {record}; a line of titles x, y and z picks columns",
            picked.len()
        );
        for cell in picked {
            let Some(value) = number(cell) else {
                bail!("its line {line} has {cell:.40?}, which is no number")
            };
            values.push(value);
        }
    }
    ensure!(!values.is_empty(), "it has no points");
    Ok(values)
}

/// The columns that make a point, if titles such as `x` or `X (mm)` name its coordinates. What else a point has, such
/// as a layer, follows those.
fn named_columns(titles: &[&str], axes: usize, record: usize) -> Option<Vec<usize>> {
    let titles = titles.strip_prefix(&["#"]).unwrap_or(titles);
    let names = |title: &str, axis: &str| {
        let name = title.trim_start_matches(['#', ' ']).split([' ', '(', '[', '_']).next();
        name.is_some_and(|name| name.eq_ignore_ascii_case(axis))
    };
    let column = |axis: &&str| titles.iter().position(|title| names(title, axis));
    let mut columns = ["x", "y", "z"][..axes].iter().map(column).collect::<Option<Vec<_>>>()?;
    let after = columns.iter().max()? + 1;
    columns.extend((after..).take(record - axes));
    Some(columns)
}
