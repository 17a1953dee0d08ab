//! The value of `--matrix`: numbers as people type them, or a file that holds them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use texelle::files::FileKind;
use texelle::{Extent, Transform};

use crate::files::Input;
use crate::parse;
use crate::terminal::require;

#[derive(Clone)]
pub enum Matrix {
    /// Its rows, or one row of all its numbers.
    Typed(Vec<Vec<f64>>),
    File(PathBuf),
}

impl Matrix {
    pub fn parse(text: &str) -> Result<Self, String> {
        match rows(text) {
            Ok(rows) => Ok(Self::Typed(rows)),
            Err(_) if Path::new(text).exists() => Ok(Self::File(text.into())),
            Err(problem) if text.contains([',', ';', ' ']) => Err(problem),
            Err(problem) => Err(format!("there is no such file, and {problem}")),
        }
    }

    /// The map from a result's positions to those of a source of this extent.
    pub fn transform(&self, source: Extent, input: &Input) -> Result<Transform> {
        let rows = match self {
            Self::Typed(rows) => rows.clone(),
            Self::File(path) => {
                read(path, input).with_context(|| format!("cannot take {path:?} as a matrix"))?
            }
        };
        let (numbers, axes) = (rows.concat(), source.dimensions());
        // A list may have any breaks, but rows of another length are a transposed matrix, or a slip.
        let is_list = rows.len() == 1 || rows.iter().all(|row| row.len() == 1);
        require!(
            is_list || rows.iter().all(|row| row.len() == axes + 1),
            "--matrix has rows of {:?} numbers, and a {axes}D source takes rows of {}",
            Vec::from_iter(rows.iter().map(Vec::len)),
            axes + 1
        );
        let transform = match (axes, numbers.as_chunks::<3>(), numbers.as_chunks::<4>()) {
            (1, (_, &[scale, shift]), (&[], _)) => {
                Some(Transform::affine_2d([[scale, 0.0, shift], [0.0, 1.0, 0.0]]))
            }
            (2, (&[x, y], []), _) => Some(Transform::affine_2d([x, y])),
            (2, (&[x, y, w], []), _) => Some(Transform::projective_2d([x, y, w])),
            (3, _, (&[x, y, z], [])) => Some(Transform::affine_3d([x, y, z])),
            (3, _, (&[x, y, z, w], [])) => Some(facing(source, [x, y, z, w])),
            _ => None,
        };
        require!(
            transform.is_some(),
            "--matrix has {} numbers, which do not suit a {axes}D source",
            numbers.len()
        );
        Ok(transform.unwrap_or(Transform::IDENTITY))
    }
}

/// A projective map in 3D, with the sign that makes w positive where the source's centre is seen. In 2D the library
/// chooses that by itself.
fn facing(source: Extent, rows: [[f64; 4]; 4]) -> Transform {
    let ([x, y, z], map) = (source.to_array().map(|n| f64::from(n) / 2.0), Transform::projective_3d(rows));
    let w =
        map.inverse().map_or(1.0, |back| back.rows()[3].iter().zip([x, y, z, 1.0]).map(|(a, b)| a * b).sum());
    if w < 0.0 { Transform::projective_3d(rows.map(|row| row.map(|n| -n))) } else { map }
}

fn read(path: &Path, input: &Input) -> Result<Vec<Vec<f64>>> {
    if FileKind::from_extension(path) == Some(FileKind::Npy) {
        let array = input.read_doubles(path)?;
        let row = array.shape.last().map_or(1, |&length| length.max(1) as usize);
        return Ok(array.values.chunks(row).map(Vec::from).collect());
    }
    let text = input.read_text(path)?;
    require!(
        !text.contains("Transform"),
        "it is a transform of ITK's, in millimetres, which --transform takes"
    );
    require!(
        path.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("mat")),
        "a .mat of FSL's is in millimetres, not texels; `c3d_affine_tool -oitk` converts it for --transform"
    );
    rows(&text).map_err(|problem| anyhow!(problem))
}

/// Rows end at a line's end, a semicolon or a closing bracket. Commas or spaces part their numbers.
fn rows(text: &str) -> Result<Vec<Vec<f64>>, String> {
    let lines = Vec::from_iter(text.lines().map(|line| line.split('#').next().unwrap_or_default()));
    // NumPy prints this around an array, and a spreadsheet may quote its cells.
    let text =
        lines.join("\n").replace("np.array", "").replace("array", "").replace('"', "").replace('−', "-");
    let (mut rows, mut runs) = (Vec::new(), Vec::new());
    for row in text.split(['\n', ';', ']', ')', '}']) {
        let opens = ['[', '(', '{'];
        let inside =
            row.trim_start_matches(|c: char| opens.contains(&c) || c == ',' || c.is_whitespace()).trim_end();
        if inside.contains(opens) || row.contains('(') && inside.parse::<f64>().is_ok() {
            return Err("it has a bracket within a row; write a negative number as -0.5".into());
        }
        let row = inside;
        let words = row.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty());
        rows.push(words.map(parse::finite).collect::<Result<Vec<_>, _>>()?);
        // How many numbers each run of bare commas joins.
        let joined = row.split_whitespace().map(|run| run.trim_matches(',')).filter(|run| !run.is_empty());
        runs.extend(joined.map(|run| run.split(',').count()));
    }
    if runs.len() > 1 && runs.contains(&2) && runs.iter().all(|&count| count <= 2) {
        return Err("its commas may be decimal points: write 0.5 for 0,5, or part all numbers alike".into());
    }
    rows.retain(|row| !row.is_empty());
    match rows.iter().map(Vec::len).sum() {
        2 | 6 | 9 | 12 | 16 => Ok(rows),
        count => Err(format!("it has {count} numbers, not 6 or 9 for 2D, 12 or 16 for 3D, or 2 for 1D")),
    }
}
