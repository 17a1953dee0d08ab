//! The value of `--size`, which may depend on the source's.

use anyhow::Result;
use texelle::Extent;

use crate::terminal::require;

/// What is asked of each axis, x first.
#[derive(Clone)]
pub struct Size(Vec<Length>);

#[derive(Clone, Copy, PartialEq)]
enum Length {
    Texels(u32),
    Percent(f64),
    /// In proportion to the one axis that is given.
    Open,
}

impl Size {
    pub fn parse(text: &str) -> Result<Self, String> {
        let length = |part: &str| match (part.trim(), part.trim().strip_suffix('%')) {
            ("", _) => Some(Length::Open),
            (_, Some(number)) => {
                number.trim().parse().ok().filter(|n: &f64| n.is_normal() && *n > 0.0).map(Length::Percent)
            }
            (number, None) => {
                number.parse().ok().filter(|n| (1..=Extent::MAX_AXIS).contains(n)).map(Length::Texels)
            }
        };
        let lengths = text.split(['x', 'X', '×']).map(length).collect::<Option<Vec<_>>>().filter(|lengths| {
            let given = lengths.iter().filter(|&&length| length != Length::Open).count();
            lengths.len() <= 3 && (given == lengths.len() || given == 1)
        });
        let most = Extent::MAX_AXIS;
        lengths.map(Self).ok_or_else(|| {
            format!("write it like 640x480, 256x256x128, 50% or 320x, with each axis from 1 to {most}")
        })
    }

    /// Whether all axes change alike.
    pub fn keeps_aspect(&self) -> bool {
        self.0.contains(&Length::Open) || matches!(self.0[..], [Length::Percent(_)])
    }

    /// The extent for a source of this one.
    pub fn of(&self, source: Extent) -> Result<Extent> {
        let (axes, old) = (source.dimensions(), source.to_array().map(f64::from));
        require!(
            self.0.len() == axes || self.keeps_aspect() && self.0.len() < axes,
            "--size does not have the {axes} axes of the {source} source; 50% or 320x keeps the aspect"
        );
        let factor = |axis: usize| match self.0.get(axis)? {
            Length::Texels(count) => Some(f64::from(*count) / old[axis]),
            Length::Percent(percent) => Some(percent / 100.0),
            Length::Open => None,
        };
        let common = (0..axes).find_map(factor).unwrap_or(1.0);
        // One slice stays one.
        let common = |axis: usize| if axis == 2 && old[2] == 1.0 { 1.0 } else { common };
        let size = [0, 1, 2].map(|axis| (old[axis] * factor(axis).unwrap_or(common(axis))).round().max(1.0));
        require!(
            size.iter().all(|&n| n <= Extent::MAX_AXIS.into()),
            "--size makes an axis of over {} texels",
            Extent::MAX_AXIS
        );
        Ok(Extent::new(size.map(|n| n as u32), axes))
    }
}
