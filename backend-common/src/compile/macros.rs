//! The macros by which the templates in `kernels/bindings/` learn a binding's variant.

use texelle_core::backend::exact::{self, Polynomials};
use texelle_core::{Encoding, Filter, Rounding, Shape, Ties};

use super::source::{CHAIN_IMAGES, float};
use super::state::{filter_code, format_code, keys_of};
use super::variant::{Elements, Sampling, Texels, Variant};
use crate::storage::plan::Filtering;
use crate::{Capabilities, Syntax};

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

/// Whether a source has a quick sum, whose taps are unrolled. Where one tap is much code, a copy for each would take
/// seconds to compile.
pub(crate) fn has_quick_sum(capabilities: &Capabilities, texels: Texels, sampling: Sampling) -> bool {
    let many_images = !capabilities.image_objects && texels.in_image && sampling.mips;
    let by_loads = sampling.filtering != Some(Filtering::Direct) || sampling.taps > 2;
    capabilities.gpu && !(by_loads && (many_images || texels.shape.is_cube() || texels.formats.is_none()))
}

/// The macros of a texture's templates, beside its [`texel_macros`].
pub(super) fn source_macros(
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
    let quick = has_quick_sum(capabilities, texels, sampling);
    let plain = !sampling.borders && sampling.straight_alpha == Some(false) && !sampling.doubles;
    let unorm = texels.formats.is_some_and(|formats| formats.format.encoding() == Encoding::Unorm);
    let flat = texels.shape.dimensions() > 1 && !texels.shape.is_cube();
    // There, the sampler of a load clamps at no cost.
    let clamps = capabilities.syntax == Syntax::OpenCl && capabilities.clamps_positions && texels.in_image;
    let own = vec![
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
        ("MIP_LINEAR", known_or(sampling.filters.map(|filters| filters.2.into()), "mip_linear")),
        ("ANISOTROPIC", flag(sampling.anisotropic)),
        ("CHANNELS", "TX_CHANNELS(FORMAT)".into()),
        ("SCALAR", "TX_SCALAR_OF(FORMAT)".into()),
        ("DENORMAL_TAPS", flag(capabilities.quick_denormals && unorm && plain && flat)),
        (
            "LOADS_CLAMP",
            flag(clamps && !(texels.mosaic || texels.partial || sampling.framed || sampling.wraps)),
        ),
    ];
    [own, tap_macros(capabilities, sampling, quick, 1)].concat()
}

/// The macros of the templates of an array that is sampled.
pub(super) fn array_macros(capabilities: &Capabilities, elements: Elements, sampling: Sampling) -> Macros {
    let own = vec![
        ("STRIDED", strided(elements)),
        ("DIMENSIONS", elements.dimensions.to_string()),
        ("CHANNELS", elements.lanes.to_string()),
        ("SCALAR", (elements.scalar as i32).to_string()),
        ("CUBE", flag(false)),
        ("DENORMAL_TAPS", flag(false)),
        ("LOADS_CLAMP", flag(false)),
    ];
    [own, tap_macros(capabilities, sampling, capabilities.gpu, elements.lanes / elements.vector)].concat()
}

/// The macros of the templates of a splat target.
pub(super) fn splat_macros(capabilities: &Capabilities, variant: Variant) -> Macros {
    let Variant::Splat { shape, channels, sampling, bounded } = variant else { return Vec::new() };
    let own = vec![
        ("DIMENSIONS", shape.dimensions().to_string()),
        ("ARRAY", flag(shape.is_array())),
        ("CHANNELS", channels.to_string()),
        ("BOUNDED", flag(bounded)),
        ("CUBE", flag(false)),
        ("LOADS_CLAMP", flag(false)),
    ];
    [own, tap_macros(capabilities, sampling, capabilities.gpu, 4 * channels)].concat()
}

/// The initialiser of the `tx_strided` in slot `$`.
pub(super) fn strided(elements: Elements) -> String {
    let Elements { scalar, lanes, ragged, vector, unit_axis, long_offsets, rounding, .. } = elements;
    let (scalar, ties_away) = (scalar as i32, rounding == Rounding::TiesAway);
    let memory = "(TX_GLOBAL uchar*)tx_memory_$ + tx_axes_$->offset";
    format!(
        "{{{memory}, tx_axes_$, 0, {scalar}, {lanes}, {ragged}, {vector}, {unit_axis}, {long_offsets}, {ties_away}}}"
    )
}

/// The macros of `taps.h` and `blend.h`, for a source that takes so many loads for a tap.
fn tap_macros(capabilities: &Capabilities, sampling: Sampling, quick: bool, loads: u8) -> Macros {
    let [real, coordinate] = [sampling.doubles, sampling.double_positions].map(real_name);
    let keys = |filter: Option<Filter>, field| filter.map_or(format!("(s->{field})"), |f| float(keys_of(f)));
    let [mag, min] = [sampling.filters.map(|filters| filters.0), sampling.filters.map(|filters| filters.1)];
    let (alone, order) = sampling.alone.unwrap_or_default();
    let prefilter = match sampling.doubles {
        true => table(exact::prefilter_taps::<f64>(order), true),
        false => table(exact::prefilter_taps::<f32>(order), false),
    };
    // More loads than this take long to compile, and their values spill. A double takes two registers.
    let most_loads = match sampling.doubles {
        false => 256,
        true if capabilities.unrolls_many_taps() => 128,
        true => 32,
    };
    vec![
        ("SOURCE", "TX_ENV, const tx_state* s".into()),
        ("source", "tx_env, s".into()),
        ("DOUBLES", flag(sampling.doubles)),
        ("REAL", real.into()),
        ("REAL4", format!("{real}4")),
        ("IN_REAL(name)", format!("name##_{real}")),
        ("COORDINATE", coordinate.into()),
        ("POSITION", format!("tx_position_{coordinate}")),
        ("POSITIONS", format!("tx_positions_{coordinate}")),
        ("MAG_FILTER", known_or(mag.map(filter_code), "mag_filter")),
        ("MIN_FILTER", known_or(min.map(filter_code), "min_filter")),
        ("MAG_KEYS", keys(mag, "mag_keys")),
        ("MIN_KEYS", keys(min, "min_keys")),
        ("TAPS", sampling.taps.to_string()),
        ("GATHERS", flag(sampling.gathers)),
        ("LABELS", flag(sampling.labels)),
        ("MIPS", flag(sampling.mips)),
        ("FRAMED", flag(sampling.framed)),
        ("ALONE", alone.to_string()),
        ("PREFILTER", prefilter),
        ("ADDRESS", on_axis(sampling.address.map(|mode| mode as i32), "address")),
        ("WRAPS", flag(sampling.wraps)),
        ("BORDERS", flag(sampling.borders)),
        ("ZERO_BORDER", flag(sampling.zero_border)),
        ("OUTSIDE", on_axis(sampling.outside.map(|rule| rule as i32), "outside")),
        ("TIES_TO_EVEN", known_or(sampling.ties.map(|ties| (ties == Ties::Even).into()), "ties_to_even")),
        ("STRAIGHT_ALPHA", known_or(sampling.straight_alpha.map(i32::from), "straight_alpha")),
        ("PREMULTIPLIED", flag(sampling.premultiplied)),
        ("FRAGILE", flag(sampling.fragile)),
        ("QUICK", flag(quick)),
        ("UNROLL_TAPS", unroll(quick)),
        ("UNROLL_LINES", unroll(sampling.taps <= 4 || capabilities.unrolls_many_taps())),
        ("UNROLL_SLICES", unroll(u32::from(sampling.taps).pow(3) * u32::from(loads) <= most_loads)),
    ]
}

/// The C type of `f64` or else `f32`.
pub(crate) fn real_name(double: bool) -> &'static str {
    if double { "double" } else { "float" }
}

/// The macros of `real.h`.
pub(super) fn real_macros(double: bool) -> Macros {
    let coefficients = |filter| Polynomials::of(filter).map_or_else(Default::default, |of| of.coefficients);
    let splines = (0..=5).flat_map(Filter::b_spline).map(coefficients);
    // Keys's cubic is the first of these, plus its parameter times the second.
    let (at_0, at_1) = (coefficients(Filter::keys(0.0)), coefficients(Filter::keys(1.0)));
    let slopes = std::array::from_fn(|tap| std::array::from_fn(|power| at_1[tap][power] - at_0[tap][power]));
    let all = splines.chain([at_0, slopes]).flatten().flatten();
    let greatest = if double { format!("{:e}", f64::MAX) } else { float(f32::MAX) };
    vec![("POLYNOMIALS", table(all, double)), ("GREATEST", greatest), ("IS_DOUBLE", flag(double))]
}

/// The initialiser of an array of doubles or else floats.
fn table(values: impl Iterator<Item = f64>, double: bool) -> String {
    let literal = |value: f64| if double { format!("{value:e}") } else { float(value as f32) };
    format!("{{{}}}", values.map(literal).collect::<Vec<_>>().join(", "))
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

/// The same for a field that has a value for each axis.
fn on_axis(value: Option<i32>, field: &str) -> String {
    value.map_or_else(|| format!("TX_AT(s->{field}, axis)"), |value| value.to_string())
}

/// What follows `tx_sampled` in the name of a handle, and `image` in the name of an OpenCL type.
pub(super) fn suffix(shape: Shape) -> String {
    format!("{}{}", if shape.is_cube() { "_" } else { "" }, shape.name().replace('-', "_"))
}

/// The type of so many floats.
fn vector(length: usize) -> String {
    if length == 1 { "float".into() } else { format!("float{length}") }
}

/// The types of a shape's points and gradients, and their conversions to and from the library's.
pub(super) fn shape_macros(shape: Shape) -> Macros {
    let (coordinates, layered) = (shape.coordinates(), shape.is_array());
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
