//! The macros by which the templates in `kernels/bindings/` learn a binding's variant.

use texelle_core::Shape;

use super::source::CHAIN_IMAGES;
use super::state::{filter_code, format_code};
use super::variant::{Sampling, Texels};
use crate::Capabilities;
use crate::storage::plan::Filtering;

/// The name, with any parameters, and the text of each.
type Macros = Vec<(&'static str, String)>;

/// The macros of `texels.h` and `output.h`.
pub(super) fn texel_macros(capabilities: &Capabilities, texels: Texels) -> Macros {
    let Texels { shape, image_shape, formats, .. } = texels;
    let natural_alignment = "(TX_BYTES(FORMAT) & -TX_BYTES(FORMAT))".to_owned();
    vec![
        ("DIMENSIONS", shape.dimensions().to_string()),
        ("ARRAY", flag(shape.is_array())),
        ("CUBE", flag(shape.is_cube())),
        ("FACES", shape.faces().to_string()),
        ("IMAGE_SHAPE", (image_shape as i32).to_string()),
        ("ON_IMAGE", format!("TX_ON_{}", suffix(image_shape).to_uppercase())),
        ("FORMAT", known_or(formats.map(|f| format_code(f.format)), "format")),
        ("STORED", known_or(formats.map(|f| format_code(f.stored)), "stored")),
        ("READS_VALUES", known_or(formats.map(|f| f.reads_values.into()), "reads_values")),
        ("IN_IMAGE", flag(texels.in_image)),
        ("MOSAIC", flag(texels.mosaic)),
        ("PARTIAL", flag(texels.partial)),
        ("ALIGNMENT", if texels.alignment == 0 { natural_alignment } else { texels.alignment.to_string() }),
        ("LONG_OFFSETS", flag(texels.long_offsets)),
        ("ALIGNED_RUNS", flag(texels.aligned_runs)),
        // Where runs are aligned, only the short one at the end of a row goes texel by texel.
        ("UNROLL_RUN", unroll(capabilities.gpu && formats.is_some() && !texels.aligned_runs)),
    ]
}

/// The macros of `taps.h` and `sampling.h`.
pub(super) fn sampling_macros(
    capabilities: &Capabilities,
    texels: Texels,
    sampling: Sampling,
    table: bool,
) -> Macros {
    let many_images = !capabilities.image_objects && texels.in_image && sampling.mips;
    let cases = (1..CHAIN_IMAGES).filter(|_| many_images).map(|level| {
        format!(
            "case {level}: F(tx_image{level}_$, tx_image{}_$); break; ",
            (level + 1).min(CHAIN_IMAGES - 1)
        )
    });
    vec![
        ("SOURCE", "TX_ENV, const tx_state* s".into()),
        ("source", "tx_env, s".into()),
        ("ENTRY", "TX_ENV, int entry".into()),
        (
            "STATE",
            if table {
                "const tx_state state = tx_states_$[entry], *s = &state"
            } else {
                "const tx_state* s = tx_state_$"
            }
            .into(),
        ),
        ("TABLE", flag(table)),
        (
            "ON_LEVEL(index, F)",
            format!(
                "switch (index) {{ {}default: F(tx_image0_$, tx_image{}_$); }}",
                cases.collect::<String>(),
                flag(many_images)
            ),
        ),
        ("HARDWARE", flag(sampling.filtering != Some(Filtering::ByLoads))),
        ("FILTERING", known_or(sampling.filtering.map(|filtering| filtering as i32), "filtering")),
        ("MAG_FILTER", known_or(sampling.filters.map(|filters| filter_code(filters.0)), "mag_filter")),
        ("MIN_FILTER", known_or(sampling.filters.map(|filters| filter_code(filters.1)), "min_filter")),
        ("MIP_LINEAR", known_or(sampling.filters.map(|filters| filters.2.into()), "mip_linear")),
        ("TAPS", sampling.taps.to_string()),
        ("GATHERS", flag(sampling.gathers)),
        ("MIPS", flag(sampling.mips)),
        ("FRAMED", flag(sampling.framed)),
        ("WRAPS", flag(sampling.wraps)),
        ("BORDERS", flag(sampling.borders)),
        ("ANISOTROPIC", flag(sampling.anisotropic)),
        // Where one tap is much code, a copy for each would take seconds to compile.
        (
            "UNROLL_TAPS",
            unroll(capabilities.gpu && !many_images && !texels.shape.is_cube() && texels.formats.is_some()),
        ),
    ]
}

pub(super) fn flag(on: bool) -> String {
    i32::from(on).to_string()
}

fn unroll(on: bool) -> String {
    if on { "TX_UNROLL" } else { "TX_ROLLED" }.into()
}

/// A constant, or the field of the state that has it at run time.
fn known_or(value: Option<i32>, field: &str) -> String {
    value.map_or_else(|| format!("(s->{field})"), |value| value.to_string())
}

/// What follows `tx_sampled` in the name of a handle, and `image` in the name of an OpenCL type.
pub(super) fn suffix(shape: Shape) -> String {
    format!("{}{}", if shape.is_cube() { "_" } else { "" }, shape.name().replace('-', "_"))
}

/// The types of a shape's points and gradients, and their conversions to and from the library's.
pub(super) fn shape_macros(shape: Shape) -> Macros {
    let (coordinates, layered) = (shape.coordinates(), shape.is_array());
    let vector = |n: usize| if n == 1 { "float".to_owned() } else { format!("float{n}") };
    let make = |parts: Vec<String>| {
        if let [only] = &parts[..] {
            only.clone()
        } else {
            format!("make_float{}({})", parts.len(), parts.join(", "))
        }
    };
    let part =
        |i: usize, of: usize| if of == 1 { "v".to_owned() } else { format!("v.{}", ["x", "y", "z", "w"][i]) };
    let taken = || (0..coordinates).map(|i| part(i, 3));
    let widened = |of: usize| (0..3).map(move |i| if i < coordinates { part(i, of) } else { "0.0f".into() });
    let length = coordinates + usize::from(layered);
    let layer = if layered { part(coordinates, length) } else { "0.0f".into() };
    vec![
        ("DIMENSIONS", shape.dimensions().to_string()),
        ("POINT", vector(length)),
        ("STEP", vector(coordinates)),
        ("MAKE_POINT(v, layer)", make(taken().chain(layered.then(|| "layer".into())).collect())),
        ("MAKE_STEP(v)", make(taken().collect())),
        ("FROM_POINT(v)", make(widened(length).chain([layer]).collect())),
        ("FROM_STEP(v)", make(widened(coordinates).collect())),
    ]
}
