//! ImageJ's description of a stack: lines of `key=value`.

use super::image::{Axes, Image};
use crate::array::product;
use crate::error::{Step, ensure, invalid, unsupported};
use crate::geometry::millimetres;
use crate::{Geometry, Header, Scalar, TimeStep};

/// The polynomial that turns a code into a value, lowest power first.
pub struct Calibration(Vec<f64>);

impl Calibration {
    /// The type that holds the values of such codes. ImageJ saves signed 16-bit data with 32768 added.
    pub fn scalar(&self, codes: Scalar) -> Scalar {
        if codes == Scalar::U16 && self.0 == [-32768.0, 1.0] { Scalar::I16 } else { Scalar::F32 }
    }

    pub fn value(&self, code: f64) -> f64 {
        self.0.iter().rfold(0.0, |sum, factor| sum * code + factor)
    }
}

pub fn wrote(description: &str) -> bool {
    description.starts_with("ImageJ=")
}

/// Gives an image its spacing, time step and calibration, and tells its axes. `[x, y]` are the steps that the
/// resolution gives.
pub fn describe(description: &str, [x, y]: [f64; 2], image: &mut Image) -> Step<Axes> {
    let text = |key: &str| description.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    let number = |key: &str| text(key).and_then(|number| number.trim().parse::<f64>().ok());
    let unit = |key: &str| text(key).map(|unit| unit.trim().replace("\\u00B5", "µ").replace("\\u00C5", "Å"));

    let z = number("spacing").filter(|step| step.is_normal()).map(f64::abs);
    if let Some(first) = unit("unit") {
        let units = [first.clone(), unit("yunit").unwrap_or(first.clone()), unit("zunit").unwrap_or(first)];
        image.geometry = Some(spacing_in_one_unit([Some(x), Some(y), z], units)?);
    } else if let Some(z) = z {
        let known = image.geometry.take().unwrap_or(Geometry::from_spacing([x, y, 1.0]));
        let [x, y, _] = known.spacing();
        image.geometry = Some(Geometry { unit: known.unit, ..Geometry::from_spacing([x, y, z]) });
    }
    let time_unit = unit("tunit").unwrap_or("s".into());
    image.time_step = number("finterval").map(|step| TimeStep::new(step, Some(&time_unit)));

    // Functions 0 to 3 are the polynomials of degree 1 to 4, and 20 is none.
    match text("cf").map(str::trim) {
        None | Some("20") => {}
        Some(function @ ("0" | "1" | "2" | "3")) => {
            let terms = (0..function.parse().unwrap_or(0) + 2).map(|power: u8| number(&format!("c{power}")));
            let terms = terms
                .collect::<Option<Vec<_>>>()
                .ok_or_else(|| invalid!("its ImageJ calibration lacks a coefficient"))?;
            image.calibration = (terms != [0.0, 1.0]).then_some(Calibration(terms));
        }
        Some(other) => {
            return Err(unsupported!(
                "its ImageJ calibration is function {other:.9}, and Texelle applies polynomials; ImageJ applies it on converting to 32 bits"
            ));
        }
    }

    let count = |key| number(key).map(|count| count as u64);
    let lengths = [('C', "channels"), ('Z', "slices"), ('T', "frames")]
        .map(|(letter, key)| (letter, count(key).unwrap_or(1)));
    let mut axes = Axes::from(lengths);
    let order = text("order").unwrap_or("czt").to_ascii_uppercase();
    axes.sort_by_key(|axis| order.find(axis.0));
    Ok(match count("images") {
        Some(images) if images != product(&lengths.map(|axis| axis.1)) => vec![('Z', images)],
        _ => axes,
    })
}

/// The grid with these steps, each in a unit of its own, in the unit of the first. A step that is not known is 1.
pub fn spacing_in_one_unit(steps: [Option<f64>; 3], units: [String; 3]) -> Step<Geometry> {
    let mut spacing = [1.0; 3];
    for ((to, step), unit) in spacing.iter_mut().zip(steps).zip(&units) {
        let Some(step) = step else { continue };
        let lengths =
            if *unit == units[0] { Some((1.0, 1.0)) } else { millimetres(unit).zip(millimetres(&units[0])) };
        let unlike = || {
            unsupported!(
                "its axes are in {:.20?} and {unit:.20?}, which are not both known lengths",
                units[0]
            )
        };
        *to = lengths.map(|(own, first)| step * own / first).ok_or_else(unlike)?;
    }
    let unit = Some(units[0].clone()).filter(|unit| !matches!(unit.trim_end_matches('s'), "" | "pixel"));
    Ok(Geometry { unit, ..Geometry::from_spacing(spacing) })
}

/// The description of frames whose channels lie on so many pages.
pub fn description(header: &Header, channels: u64) -> Step<String> {
    let (slices, frames) = (u64::from(header.extent.depth()), header.frames);
    let mut lines = vec!["ImageJ=1.11a".into(), format!("images={}", product(&[channels, slices, frames]))];
    let counts = [("channels", channels), ("slices", slices), ("frames", frames)];
    lines.extend(counts.iter().filter(|count| count.1 > 1).map(|(key, count)| format!("{key}={count}")));
    lines.extend((channels > 1 || frames > 1).then(|| "hyperstack=true".into()));
    lines.extend((channels > 1).then(|| "mode=composite".into()));
    if let Some(geometry) = &header.geometry {
        lines.push(format!("unit={}", geometry.unit.as_deref().unwrap_or("pixel")));
        lines.extend((header.extent.dimensions() == 3).then(|| format!("spacing={}", geometry.spacing()[2])));
    }
    if let Some(time) = header.time_step.as_ref().filter(|_| frames > 1).map(TimeStep::in_seconds) {
        lines.push(format!("finterval={}", time.step));
        lines.extend(time.unit.filter(|unit| unit != "s").map(|unit| format!("tunit={unit}")));
    }
    let mut text = String::new();
    for line in lines.iter().map(|line| line.replace(['µ', 'μ'], "u").replace('Å', "\\u00C5")) {
        ensure!(
            line.is_ascii() && !line.contains(char::is_control),
            "ImageJ's description cannot hold {line:?}"
        );
        text.extend([&line, "\n"]);
    }
    Ok(text)
}
