//! Points in a table of text, as spreadsheets, NumPy, pandas, R, ANTs and 3D Slicer write it.

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use csv::StringRecord;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum SpaceName {
    /// Right, front and top, as in NIfTI, nibabel and 3D Slicer's display
    Ras,
    /// Left, back and top, as in DICOM, ITK and ANTs
    Lps,
}

/// The titles of coordinates, and the space that they imply.
const AXES: [([&str; 3], Option<SpaceName>); 3] = [
    (["x", "y", "z"], None),
    (["r", "a", "s"], Some(SpaceName::Ras)),
    (["l", "p", "s"], Some(SpaceName::Lps)),
];

/// What a line of titles tells.
struct Titles {
    /// The columns that make a point.
    columns: Vec<usize>,
    /// How many columns have a title, if all should.
    width: Option<usize>,
    space: Option<SpaceName>,
}

/// The numbers of all points, one after the other, and their space if the table names it. Each point has `record`
/// numbers, of which `axes` are coordinates.
///
/// Lines before the first point are titles. If one names the coordinates, those columns are taken, and the others
/// left alone.
pub fn from_table(text: &str, axes: usize, record: usize) -> Result<(Vec<f64>, Option<SpaceName>)> {
    // The last lines with digits in them are points. What parts their cells is the mark that gives the most numbers.
    let has_digits = |line: &&str| line.contains(|c: char| c.is_ascii_digit()) && !line.starts_with('#');
    let tail = Vec::from_iter(text.lines().rev().filter(has_digits).take(8));
    let Some(last) = tail.first() else { bail!("it has no points") };
    let number = |cell: &str, delimiter: u8| {
        let commas_are_points = b";\t|".contains(&delimiter) && !last.contains('.');
        if commas_are_points { cell.replace(',', ".") } else { cell.into() }.parse::<f64>().ok()
    };
    let numbers = |&delimiter: &u8| -> usize {
        let count = |row: StringRecord| row.iter().filter_map(|cell| number(cell, delimiter)).count();
        rows(&tail.join("\n"), delimiter).flatten().map(count).sum()
    };
    let delimiter = b" ,|\t;".iter().copied().max_by_key(numbers).unwrap_or(b',');
    let number = |cell: &str| number(cell, delimiter);

    let (mut values, mut titles, mut space) = (Vec::new(), None::<Titles>, None);
    for row in rows(text, delimiter) {
        let row = row?;
        let line = row.position().map_or(0, csv::Position::line);
        // Between spaces, a unit in brackets belongs to the title before it.
        let is_cell = |cell: &&str| delimiter != b' ' || !cell.is_empty() && !is_unit(cell);
        let mut cells = Vec::from_iter(row.iter().filter(is_cell));
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        let Some(first) = cells.first() else { continue };
        let picked = match &titles {
            Some(Titles { columns, .. }) => {
                Vec::from_iter(columns.iter().map(|&column| cells.get(column).copied().unwrap_or_default()))
            }
            None => cells.iter().copied().skip_while(|cell| cell.is_empty()).collect(),
        };
        let comment = first.starts_with(['#', '`']) && !is_missing(first);
        let is_point =
            cells.iter().any(|cell| number(cell).is_some()) || picked.iter().all(|cell| is_missing(cell));
        if values.is_empty() && (comment || !is_point) {
            space = slicer_space(first).or(space);
            titles = Titles::of(&cells, axes, record)?.or(titles);
            continue;
        } else if comment {
            continue;
        }
        if let Some(width) = titles.as_ref().and_then(|titles| titles.width) {
            ensure!(
                cells.iter().skip(width).all(|cell| number(cell).is_none()),
                "its line {line} has {} cells under {width} titles; give each column one, and write 0.5 for 0,5",
                cells.len()
            );
        }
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
    Ok((values, titles.and_then(|titles| titles.space).or(space)))
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = csv::Result<StringRecord>> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    reader.from_reader(text.as_bytes()).into_records()
}

fn is_unit(word: &str) -> bool {
    word.strip_prefix(['(', '[']).is_some_and(|rest| rest.starts_with(char::is_alphabetic))
}

/// Whether a cell stands for a value that is not known, as a spreadsheet's errors do.
fn is_missing(cell: &str) -> bool {
    ["", "NA", "N/A", "#N/A", "NULL"].iter().any(|word| cell.eq_ignore_ascii_case(word))
        || cell.starts_with('#') && cell.ends_with(['!', '?']) && !cell.contains(' ')
}

/// The space that a comment in Slicer's `.fcsv` names. Older versions give it a number.
fn slicer_space(comment: &str) -> Option<SpaceName> {
    match comment.strip_prefix("# CoordinateSystem =")?.trim() {
        "RAS" | "0" => Some(SpaceName::Ras),
        "LPS" | "1" => Some(SpaceName::Lps),
        _ => None,
    }
}

impl Titles {
    /// What these cells tell, if they name the coordinates. What else a point has, such as a layer, follows those.
    fn of(cells: &[&str], axes: usize, record: usize) -> Result<Option<Self>> {
        let cells = cells.strip_prefix(&["#"]).unwrap_or(cells);
        for (names, space) in AXES {
            let found = Vec::from_iter(names[..axes].iter().map(|name| columns_named(cells, name)));
            if found.iter().any(Vec::is_empty) || space.is_some() && axes < 3 {
                continue;
            }
            for (name, columns) in names.iter().zip(&found) {
                if let [first, second, ..] = columns[..] {
                    let (first, second) = (cells[first], cells[second]);
                    bail!("its titles {first:.40?} and {second:.40?} may both be {name}; rename one");
                }
            }
            let mut columns = found.concat();
            let after = columns.iter().max().map_or(0, |last| last + 1);
            columns.extend((after..).take(record - axes));
            // Slicer writes more columns than it lists.
            let width =
                (!cells[0].starts_with("# columns =")).then(|| cells.len().max(after + record - axes));
            return Ok(Some(Self { columns, width, space }));
        }
        Ok(None)
    }
}

/// The columns with a title such as `x` or `X (mm)`, or failing those, such as `x_mm`.
fn columns_named(titles: &[&str], axis: &str) -> Vec<usize> {
    let named_before = |ends: &[char]| {
        let name = |column: usize| titles[column].trim_start_matches(['#', ' ']).split(ends).next();
        let is_axis =
            |&column: &usize| name(column).is_some_and(|name| name.trim().eq_ignore_ascii_case(axis));
        Vec::from_iter((0..titles.len()).filter(is_axis))
    };
    let plain = named_before(&['(', '[']);
    if plain.is_empty() { named_before(&[' ', '_']) } else { plain }
}
