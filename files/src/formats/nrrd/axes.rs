//! What the axes of an NRRD array mean: space, channels or frames.

use super::header::{Header, vector};
use crate::error::{Step, unsupported};
use crate::geometry::{cross, dot, millimetres};
use crate::{Geometry, Space, TimeStep};

/// The role of each axis, by its place in the file.
pub struct Axes {
    pub space: Vec<usize>,
    pub channels: Option<usize>,
    pub frames: Option<usize>,
    /// The step along each axis that has one, in space and then in time, unless none has.
    directions: Option<Vec<Option<[f64; 4]>>>,
    origin: Option<[f64; 4]>,
    /// How many parts those have in the file.
    parts: usize,
}

impl Axes {
    /// `first_is_channels` is the caller's word. Failing that, the kinds and directions tell.
    pub fn of(header: &Header, sizes: &[u64], first_is_channels: bool) -> Step<Self> {
        let count = sizes.len();
        let kinds = header.per_axis("kinds", count, |kind| Some(kind.to_ascii_lowercase()))?;
        let mut axes = Self::with_vectors(header, count)?;
        let kind = |axis: usize| kinds.as_ref().map_or("???", |kinds| kinds[axis].as_str());
        let spatial = |axis: usize| match &axes.directions {
            _ if axis == 0 && first_is_channels => false,
            Some(directions) => directions[axis].is_some(),
            None => matches!(kind(axis), "domain" | "space" | "time" | "???" | "none"),
        };
        let (mut space, mut others): (Vec<usize>, Vec<usize>) = (0..count).partition(|&axis| spatial(axis));
        let time = space.iter().position(|&axis| kind(axis) == "time");
        if space.len() == 4 || space.len() == 3 && time.is_some() {
            // With nothing to tell them apart, a short first axis holds channels, and else the last holds frames.
            let unknown = kinds.is_none() && axes.directions.is_none() && sizes[0] <= 4;
            others.push(space.remove(time.unwrap_or(if unknown { 0 } else { 3 })));
        }
        let holds_channels = |&axis: &usize| match kind(axis) {
            _ if axis == 0 && first_is_channels => true,
            "time" => false,
            "list" | "domain" | "space" | "???" | "none" => axis == 0 && sizes[axis] <= 4,
            _ => true,
        };
        axes.channels = others.iter().position(holds_channels).map(|place| others.remove(place));
        axes.frames = others.pop();
        if !others.is_empty() || !(1..=3).contains(&space.len()) {
            return Err(unsupported!("its axes {sizes:?} are not 1 to 3 of space, with channels and frames"));
        }
        Ok(Self { space, ..axes })
    }

    /// Reads the directions and the origin, whose vectors must have a part for each axis of the space.
    fn with_vectors(header: &Header, count: usize) -> Step<Self> {
        let directions =
            header.per_axis("space directions", count, vector)?.filter(|all| all.iter().any(Option::is_some));
        let origin = match header.get("space origin") {
            Some(field) => vector(&field.text).ok_or_else(|| field.error("is not a vector like (1,2,3)"))?,
            None => None,
        };
        let given = directions.iter().flatten().flatten();
        let parts = match (header.get("space"), header.get("space dimension")) {
            (Some(field), _) => {
                3 + usize::from(
                    field.lowercase().ends_with("time")
                        || matches!(&*field.lowercase(), "rast" | "last" | "lpst"),
                )
            }
            (None, Some(field)) => field.number()?,
            (None, None) => given
                .clone()
                .chain(&origin)
                .map(Vec::len)
                .min()
                .unwrap_or(3)
                .min(given.clone().count().max(3)),
        };
        let vectors = given
            .map(|vector| ("space directions", vector))
            .chain(origin.iter().map(|vector| ("space origin", vector)));
        for (name, vector) in vectors {
            if vector.len() != parts || parts > 4 {
                let hint = if vector.len() > parts {
                    "; if a comma stands for a decimal point, write 0.5 for 0,5"
                } else {
                    ""
                };
                let problem =
                    format!("has a vector of {} parts in a space of {parts} dimensions{hint}", vector.len());
                return Err(header.require(name)?.error(&problem));
            }
        }
        let padded = |vector: Vec<f64>| std::array::from_fn(|part| vector.get(part).copied().unwrap_or(0.0));
        let directions = directions.map(|all| all.into_iter().map(|vector| vector.map(padded)).collect());
        Ok(Self {
            space: Vec::new(),
            channels: None,
            frames: None,
            directions,
            origin: origin.map(padded),
            parts,
        })
    }

    pub fn time_step(&self, header: &Header, count: usize) -> Step<Option<TimeStep>> {
        let Some(axis) = self.frames else { return Ok(None) };
        if let Some([.., step]) =
            self.directions.as_ref().and_then(|all| all[axis]).filter(|_| self.parts == 4)
        {
            return Ok(Some(TimeStep::new(step, unit(header, "space units", 3))));
        }
        let spacings = header.per_axis("spacings", count, |word| word.parse::<f64>().ok())?;
        let step = spacings.map(|all| all[axis]).filter(|step| step.is_finite());
        Ok(step.map(|step| TimeStep::new(step, unit(header, "units", axis))))
    }

    pub fn geometry(&self, header: &Header, sizes: &[u64]) -> Step<Option<Geometry>> {
        let numbers = |name| header.per_axis(name, sizes.len(), |word| word.parse::<f64>().ok());
        let known =
            |numbers: &Option<Vec<f64>>, axis: usize| Some(numbers.as_ref()?[axis]).filter(|n| !n.is_nan());
        let (spacings, mins, maxs) = (numbers("spacings")?, numbers("axis mins")?, numbers("axis maxs")?);
        let (directions, origin) = (self.directions.as_ref(), self.origin.map(|[place @ .., _]| place));
        let measured = |numbers| self.space.iter().any(|&axis| known(numbers, axis).is_some());
        if directions.is_none() && origin.is_none() && !measured(&spacings) && !measured(&mins) {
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
            let scale = ratio(header, "units", axis, self.space[0]);
            geometry.directions[to][to] = step * scale;
            if let Some([direction @ .., _]) = directions.and_then(|all| all[axis]) {
                geometry.directions[to] = direction;
            }
            geometry.origin[to] =
                known(&mins, axis).map_or(0.0, |min| scale * if node { min } else { min + step / 2.0 });
        }
        if directions.is_some() || origin.is_some() {
            (geometry.space, geometry.origin) = (space(header, self.parts), origin.unwrap_or_default());
            for part in 1..self.parts.min(3) {
                let scale = ratio(header, "space units", part, 0);
                let vectors =
                    geometry.directions[..self.space.len()].iter_mut().chain([&mut geometry.origin]);
                vectors.for_each(|vector| vector[part] *= scale);
            }
            let normal = cross(geometry.directions[0], geometry.directions[1]);
            if self.space.len() == 2 && normal != [0.0; 3] {
                geometry.directions[2] = normal.map(|n| n / dot(normal, normal).sqrt());
            }
        }
        geometry.unit =
            unit(header, "space units", 0).or_else(|| unit(header, "units", self.space[0])).map(Into::into);
        Ok(Some(geometry))
    }
}

/// One of a field's quoted words, unless it is empty.
fn unit<'a>(header: &'a Header, name: &str, index: usize) -> Option<&'a str> {
    Some(header.get(name)?.words().get(index)?.trim_matches('"')).filter(|unit| !unit.is_empty())
}

/// How many of a field's `first` unit make the one at `index`. One that is not given, or is no length, counts as that.
fn ratio(header: &Header, name: &str, index: usize, first: usize) -> f64 {
    let length = |index| unit(header, name, index).and_then(millimetres);
    length(index).zip(length(first)).map_or(1.0, |(own, first)| own / first)
}

fn space(header: &Header, parts: usize) -> Space {
    let name = header.get("space").map(|field| field.lowercase().replace(' ', "-")).unwrap_or_default();
    let spaces = [(Space::Ras, "ras"), (Space::Las, "las"), (Space::Lps, "lps")];
    let named =
        spaces.into_iter().find(|(space, short)| name.starts_with(space.name()) || name.starts_with(short));
    match named {
        Some((space, _)) => space,
        None if header.grid_space => Space::Grid,
        // ITK names its space only in three dimensions.
        None if name.is_empty() && matches!(parts, 2 | 4) => Space::Lps,
        None => Space::Unnamed,
    }
}
