//! What the axes of an NRRD array mean: space, channels or frames.

use super::header::{Header, vector};
use crate::error::{Step, unsupported};
use crate::geometry::{cross, dot};
use crate::{Geometry, Space};

/// The role of each axis, by its place in the file.
pub struct Axes {
    pub space: Vec<usize>,
    pub channels: Option<usize>,
    pub frames: Option<usize>,
    directions: Option<Vec<Option<[f64; 3]>>>,
}

impl Axes {
    /// `first_is_channels` is the caller's word. Failing that, the kinds and directions tell.
    pub fn of(header: &Header, sizes: &[u64], first_is_channels: bool) -> Step<Self> {
        let count = sizes.len();
        let kinds = header.per_axis("kinds", count, |kind| Some(kind.to_ascii_lowercase()))?;
        let directions = header.per_axis("space directions", count, vector)?;
        let kind = |axis: usize| kinds.as_ref().map_or("???", |kinds| kinds[axis].as_str());
        let spatial = |axis: usize| match &directions {
            _ if axis == 0 && first_is_channels => false,
            Some(directions) if directions.iter().any(Option::is_some) => directions[axis].is_some(),
            _ => matches!(kind(axis), "domain" | "space" | "time" | "???" | "none"),
        };
        let (mut space, mut others): (Vec<usize>, Vec<usize>) = (0..count).partition(|&axis| spatial(axis));
        if space.len() == 4 {
            // With nothing to tell them apart, a short first axis holds channels, and else the last holds frames.
            let unknown = kinds.is_none() && directions.is_none() && sizes[0] <= 4;
            let time = space.iter().position(|&axis| kind(axis) == "time");
            others.push(space.remove(time.unwrap_or(if unknown { 0 } else { 3 })));
        }
        let holds_channels = |&axis: &usize| match kind(axis) {
            _ if axis == 0 && first_is_channels => true,
            "time" => false,
            "list" | "domain" | "???" | "none" => axis == 0 && sizes[axis] <= 4,
            _ => sizes[axis] <= 4,
        };
        let channels = others.iter().position(holds_channels).map(|place| others.remove(place));
        let frames = others.pop();
        if !others.is_empty() || !(1..=3).contains(&space.len()) {
            return Err(unsupported!("its axes {sizes:?} are not 1 to 3 of space, with channels and frames"));
        }
        Ok(Self { space, channels, frames, directions })
    }

    pub fn geometry(&self, header: &Header, sizes: &[u64]) -> Step<Option<Geometry>> {
        let numbers = |name| header.per_axis(name, sizes.len(), |word| word.parse::<f64>().ok());
        let known =
            |numbers: &Option<Vec<f64>>, axis: usize| Some(numbers.as_ref()?[axis]).filter(|n| !n.is_nan());
        let (spacings, mins, maxs) = (numbers("spacings")?, numbers("axis mins")?, numbers("axis maxs")?);
        let directions = self.directions.as_ref().filter(|all| all.iter().any(Option::is_some));
        let origin = match header.get("space origin") {
            Some(field) => vector(&field.text).ok_or_else(|| field.error("is not a vector like (1,2,3)"))?,
            None => None,
        };
        if directions.is_none() && spacings.is_none() && origin.is_none() && mins.is_none() {
            return Ok(None);
        }

        let mut geometry = Geometry::from_spacing([1.0; 3]);
        let centers = header.get("centers").or(header.get("centerings")).map(|field| field.words());
        for (to, &axis) in self.space.iter().enumerate() {
            // An axis starts at its first sample if that is a node, and else at the edge of its cell.
            let node = centers.as_ref().is_some_and(|centers| centers.get(axis) == Some(&"node"));
            let span = known(&maxs, axis).zip(known(&mins, axis)).map(|(max, min)| max - min);
            let steps = (sizes[axis] - u64::from(node)) as f64;
            let step = known(&spacings, axis)
                .or(span.filter(|_| steps > 0.0).map(|span| span / steps))
                .unwrap_or(1.0);
            geometry.directions[to][to] = step;
            if let Some(direction) = directions.and_then(|all| all[axis]) {
                geometry.directions[to] = direction;
            }
            geometry.origin[to] =
                known(&mins, axis).map_or(0.0, |min| if node { min } else { min + step / 2.0 });
        }
        if directions.is_some() || origin.is_some() {
            (geometry.space, geometry.origin) = (space(header), origin.unwrap_or_default());
            let normal = cross(geometry.directions[0], geometry.directions[1]);
            if self.space.len() == 2 && normal != [0.0; 3] {
                geometry.directions[2] = normal.map(|n| n / dot(normal, normal).sqrt());
            }
        }
        let word =
            |name, index: usize| Some(header.get(name)?.words().get(index)?.trim_matches('"').to_string());
        geometry.unit =
            word("space units", 0).or_else(|| word("units", self.space[0])).filter(|unit| !unit.is_empty());
        Ok(Some(geometry))
    }
}

fn space(header: &Header) -> Space {
    let name = header.get("space").map(|field| field.lowercase().replace(' ', "-")).unwrap_or_default();
    let spaces = [(Space::Ras, "ras"), (Space::Las, "las"), (Space::Lps, "lps")];
    let named =
        spaces.into_iter().find(|(space, short)| name.starts_with(space.name()) || name.starts_with(short));
    named.map_or(if header.grid_space { Space::Grid } else { Space::Unnamed }, |(space, _)| space)
}
