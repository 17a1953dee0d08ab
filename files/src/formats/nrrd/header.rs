//! The text of an NRRD header, as fields that know their line.

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::str::FromStr;

use crate::Cause;
use crate::error::{Step, ensure, invalid, quoted};

/// The most bytes in a header. Diffusion scans, with a line for each gradient, stay far below it.
const LIMIT: u64 = 16 << 20;

/// The fields of the specification, without their spaces, which are optional.
const FIELDS: &str = "dimension type blocksize encoding endian content min max oldmin oldmax datafile lineskip \
    byteskip number sampleunits sizes spacings thicknesses axismins axismaxs centers centerings labels units \
    kinds space spacedimension spaceunits spaceorigin spacedirections measurementframe";

/// The fields that are carried to the next NRRD file as they are.
const CARRIED: &str = "content oldmin oldmax sampleunits measurementframe";

/// The fields that tell something which is not kept.
const UNKEPT: &str = "thicknesses labels";

/// The pair that marks a space as [`Space::Grid`](crate::Space::Grid), for which NRRD has no name.
pub const GRID_SPACE: &str = "texelle_space:=grid";

pub struct Header {
    fields: HashMap<String, Field>,
    /// The names of its unkept fields.
    pub left_out: Vec<String>,
    /// The name and the whole line of each carried field, and of each `key:=value` pair.
    pub carried: Vec<(String, String)>,
    /// Whether it has [`GRID_SPACE`].
    pub grid_space: bool,
}

pub struct Field {
    line: usize,
    name: String,
    pub text: String,
}

impl Header {
    /// Reads up to and including the empty line, or the end of a detached header.
    pub fn read(reader: &mut dyn BufRead) -> Step<Self> {
        let (mut reader, mut fields) = (reader.take(LIMIT), HashMap::<String, Field>::new());
        let (mut left_out, mut carried, mut grid_space) = (Vec::new(), Vec::new(), false);
        for line in 1.. {
            let mut bytes = Vec::new();
            reader.read_until(b'\n', &mut bytes)?;
            ensure!(reader.limit() > 0, "its header is over the limit of {LIMIT} bytes");
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim();
            if line == 1 {
                let known =
                    text.strip_prefix("NRRD000").is_some_and(|v| ["1", "2", "3", "4", "5"].contains(&v));
                ensure!(known, "its first line is {}, not one of NRRD0001 to NRRD0005", quoted(text));
                continue;
            }
            let (name, value) = match text.split_once(':') {
                _ if text.is_empty() => break,
                _ if text.starts_with('#') => continue,
                _ if text == GRID_SPACE => {
                    grid_space = true;
                    continue;
                }
                Some((name, value)) if !value.starts_with('=') => (name.trim(), value.trim()),
                Some((key, _)) => {
                    carried.push((key.into(), text.into()));
                    continue;
                }
                None => return Err(invalid!("its line {line}, {}, is not `field: value`", quoted(text))),
            };
            let key = name.replace(' ', "").to_ascii_lowercase();
            if !FIELDS.split(' ').any(|field| field == key) {
                // The key of a `key:=value` pair may hold a colon.
                let unknown = || invalid!("its line {line} has the unknown field {}", quoted(name));
                carried.push((text.split_once(":=").ok_or_else(unknown)?.0.into(), text.into()));
                continue;
            }
            left_out.extend(UNKEPT.split(' ').any(|field| field == key).then(|| name.into()));
            carried.extend(CARRIED.split(' ').any(|field| field == key).then(|| (name.into(), text.into())));
            // The lines after a list's announcement are file names.
            let list = key == "datafile" && value.split(' ').next() == Some("LIST");
            if let Some(first) = fields.insert(key, Field { line, name: name.into(), text: value.into() }) {
                return Err(invalid!("its lines {} and {line} both give {}", first.line, quoted(name)));
            } else if list {
                break;
            }
        }
        Ok(Self { fields, left_out, carried, grid_space })
    }

    pub fn get(&self, name: &str) -> Option<&Field> {
        self.fields.get(&name.replace(' ', ""))
    }

    pub fn require(&self, name: &str) -> Step<&Field> {
        self.get(name).ok_or_else(|| invalid!("its header lacks the field `{name}`"))
    }

    /// A field with a word for each of `count` axes, if it is there.
    pub fn per_axis<T>(
        &self,
        name: &str,
        count: usize,
        parse: fn(&str) -> Option<T>,
    ) -> Step<Option<Vec<T>>> {
        let Some(field) = self.get(name) else { return Ok(None) };
        let words = field.words();
        if words.len() != count {
            return Err(field.error(&format!("has {} entries for {count} axes", words.len())));
        }
        let parse =
            |word| parse(word).ok_or_else(|| field.error(&format!("has the bad entry {}", quoted(word))));
        words.into_iter().map(parse).collect::<Step<_>>().map(Some)
    }
}

impl Field {
    pub fn error(&self, problem: &str) -> Cause {
        invalid!("its line {}, {}, {problem}", self.line, quoted(&format!("{}: {}", self.name, self.text)))
    }

    pub fn lowercase(&self) -> String {
        self.words().join(" ").to_ascii_lowercase()
    }

    pub fn number<T: FromStr>(&self) -> Step<T> {
        self.text.parse().map_err(|_| self.error("is not a whole number in range"))
    }

    /// Its parts between spaces, where a vector in parentheses or a string in quotes is one part.
    pub fn words(&self) -> Vec<&str> {
        let (mut words, mut rest) = (Vec::new(), self.text.as_str());
        while let Some(first) = rest.chars().next() {
            let end = match first {
                '(' => rest.find(')').map(|close| close + 1),
                '"' => rest[1..].find('"').map(|close| close + 2),
                _ => rest.find(char::is_whitespace),
            };
            let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
            words.push(word);
            rest = after.trim_start();
        }
        words
    }
}

/// The parts of `(x,y,z)`, or `None` for `none`.
pub fn vector(word: &str) -> Option<Option<Vec<f64>>> {
    if word.eq_ignore_ascii_case("none") {
        return Some(None);
    }
    let parts = word.strip_prefix('(')?.strip_suffix(')')?.split(',');
    let parts: Vec<f64> = parts.map(|part| part.trim().parse().ok()).collect::<Option<_>>()?;
    // Some writers spell `none` as a vector of NaNs.
    Some(Some(parts).filter(|parts| !parts.iter().all(|part| part.is_nan())))
}
