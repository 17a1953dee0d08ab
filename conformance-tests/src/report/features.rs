//! What a device does natively, and what its backend emulates.

use serde::{Deserialize, Serialize};
use texelle_core::*;

use crate::subject::Subject;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Feature {
    pub group: String,
    pub name: String,
    /// The reason, or `None` if it is native.
    pub emulated: Option<String>,
}

/// Varies one thing at a time from linear sampling of a 2D `Rgba8Unorm` texture.
pub fn ask(device: &Subject) -> Vec<Feature> {
    let mut features = Vec::new();
    let mut add = |group: &str, name: &str, shape, format, usage| {
        let emulated = match device.support(shape, format, usage) {
            Support::Native => None,
            Support::Emulated(reason) => Some(reason.into()),
            _ => return,
        };
        features.push(Feature { group: group.into(), name: name.into(), emulated });
    };
    let (plain, linear) = (Format::Rgba8Unorm, SamplerDesc::linear());
    let (border, repeat) = (linear.address(Address::ClampToBorder), linear.address(Address::Repeat));
    for (name, sampler) in [
        ("nearest", SamplerDesc::nearest()),
        ("linear", linear),
        ("B-spline", SamplerDesc::new(Filter::BSpline)),
        ("Catmull-Rom", SamplerDesc::new(Filter::CatmullRom)),
        ("exact", linear.exact()),
        ("zero border", border),
        ("border of −1000", border.border([-1000.0; 4])),
        ("repeat, normalized", repeat.normalized()),
        ("repeat, in texels", repeat),
        ("mirror, normalized", linear.address(Address::MirrorRepeat).normalized()),
        (
            "a mode for each axis",
            linear.address_per_axis([Address::Repeat, Address::ClampToEdge, Address::Repeat]).normalized(),
        ),
    ] {
        add("Samplers", name, Shape::D2, plain, Usage::Sample(sampler));
    }
    add("Samplers", "anisotropy", Shape::D2, plain, Usage::SampleMips(linear.anisotropy(16)));
    for &shape in Shape::ALL {
        add("Shapes", &format!("{shape} texture"), shape, plain, Usage::Sample(linear));
        add("Shapes", &format!("{shape} mip chain"), shape, plain, Usage::SampleMips(linear));
        add("Shapes", &format!("{shape} volume"), shape, plain, Usage::SampleVolume(linear));
    }
    for (group, usage) in [("Formats, filtered", Usage::Sample(linear)), ("Formats, stored to", Usage::Store)]
    {
        Format::ALL.iter().for_each(|&format| add(group, &format.to_string(), Shape::D2, format, usage));
    }
    features
}
