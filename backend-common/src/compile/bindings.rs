//! The glue of a kernel's bindings: parameters, instances of the templates, and the body's variables.

use texelle_core::Shape;
use texelle_core::backend::{Binding, KernelDesc, Type};

use super::source::{CHAIN_IMAGES, Text, float, kernel_file};
use super::types;
use crate::compile::state::format_code;
use crate::compile::variant::{Sampling, Texels, Variant};
use crate::storage::plan::Filtering;
use crate::{Capabilities, Language};

type Macros = Vec<(&'static str, String)>;

/// A parameter of the entry point: its type and its name.
type Parameter = (String, String);

/// Structs that the entry point takes by value. Everything else takes them by pointer, because a copy at each
/// inlined call is most of what a compiler would spend its time on.
const STATE: &str = "const tx_state*";
const PLACE: &str = "const tx_place*";

pub(super) struct Glue<'a> {
    capabilities: &'a Capabilities,
    /// Each binding's slot, name, kind and variant.
    bindings: Vec<(usize, &'a str, Binding, Variant)>,
    sums: bool,
}

impl<'a> Glue<'a> {
    pub fn new(
        capabilities: &'a Capabilities,
        kernel: &'a KernelDesc,
        variants: &[Variant],
        sums: bool,
    ) -> Self {
        let bindings = kernel.bindings.iter().zip(variants).enumerate();
        Self {
            capabilities,
            bindings: bindings
                .map(|(slot, ((name, binding), variant))| (slot, &**name, *binding, *variant))
                .collect(),
            sums,
        }
    }

    fn opencl(&self) -> bool {
        self.capabilities.language == Language::OpenCl
    }

    /// The parameters of one binding, in the order in which `launch` passes them.
    fn parameters_of(&self, slot: usize, binding: Binding, variant: Variant) -> Vec<Parameter> {
        let named = |kind: &str, name: &str| (kind.to_owned(), format!("tx_{name}_{slot}"));
        let (state, place) = (named(STATE, "state"), named(PLACE, "place"));
        let (read, written) = (
            named("TX_GLOBAL const uchar* __restrict__", "memory"),
            named("TX_GLOBAL uchar* __restrict__", "memory"),
        );
        let image = |access: &str, texels: Texels, name: &str| {
            named(&format!("__{access}_only image{}_t", suffix(texels.image_shape)), name)
        };
        match (binding, variant) {
            (_, Variant::Source(texels, sampling)) => {
                let hardware = sampling.filtering != Some(Filtering::ByLoads);
                let images = if !self.opencl() || !texels.in_image && !hardware {
                    0
                } else if sampling.mips {
                    CHAIN_IMAGES
                } else {
                    1
                };
                let images = (0..images).map(|level| image("read", texels, &format!("image{level}")));
                let sampler = (self.opencl() && hardware).then(|| named("sampler_t", "sampler"));
                [state]
                    .into_iter()
                    .chain((!texels.in_image).then_some(read))
                    .chain(images)
                    .chain(sampler)
                    .collect()
            }
            (_, Variant::Table(texels, _)) => {
                let fixed =
                    [named("const int", "slots"), named("TX_GLOBAL const tx_state* __restrict__", "states")];
                fixed.into_iter().chain((!texels.in_image).then_some(read)).collect()
            }
            (_, Variant::Output(texels)) if !texels.in_image => vec![place, written],
            (_, Variant::Output(texels)) => {
                [place].into_iter().chain(self.opencl().then(|| image("write", texels, "image"))).collect()
            }
            (Binding::Splat, _) => vec![state, written],
            (Binding::Array(_), _) => vec![place, read],
            (Binding::ArrayMut(_), _) => vec![place, named("TX_GLOBAL uchar*", "memory")],
            (Binding::SmallArray(item, _), _) if self.opencl() => {
                vec![named(&format!("__constant tx_packed_{item}*"), "items")]
            }
            (Binding::SmallArray(..), _) => {
                vec![named(&format!("TX_BY_VALUE tx_items_type_{slot}"), "items")]
            }
            (Binding::Scalar(value), _) => vec![named(&format!("const tx_packed_{value}"), "scalar")],
            _ => Vec::new(),
        }
    }

    pub fn parameters(&self) -> Vec<String> {
        let own = self
            .bindings
            .iter()
            .flat_map(|&(slot, _, binding, variant)| self.parameters_of(slot, binding, variant));
        ["const tx_grid tx_launch".into(), "TX_SRGB_TABLE".into()]
            .into_iter()
            .chain(own.map(|(kind, name)| match &*kind {
                STATE | PLACE => format!("{} {name}_itself", kind.trim_end_matches('*')),
                _ => format!("{kind} {name}"),
            }))
            .collect()
    }

    /// Everything between the library and the user's helpers.
    pub fn declare(&self, text: &mut Text) {
        self.declare_environment(text);
        for &(slot, _, _, variant) in &self.bindings {
            match variant {
                Variant::Source(texels, sampling) | Variant::Table(texels, sampling) => {
                    let templates = [
                        kernel_file!("bindings/texels.h"),
                        kernel_file!("bindings/taps.h"),
                        kernel_file!("bindings/sampling.h"),
                    ];
                    let table = matches!(variant, Variant::Table(..));
                    text.instantiate(
                        &templates,
                        slot,
                        &[self.texel_macros(texels), self.sampling_macros(texels, sampling, table)].concat(),
                    );
                }
                Variant::Output(texels) => {
                    text.instantiate(&[kernel_file!("bindings/output.h")], slot, &self.texel_macros(texels))
                }
                _ => {}
            }
        }
        for &shape in Shape::ALL {
            if let Some(on_slot) = self
                .on_slot(|v| matches!(v, Variant::Source(t, _) | Variant::Table(t, _) if t.shape == shape))
            {
                text.instantiate(
                    &[kernel_file!("bindings/shape.h")],
                    suffix(shape),
                    &[shape_macros(shape), vec![on_slot]].concat(),
                );
            }
        }
        if let Some(on_slot) = self.on_slot(|variant| matches!(variant, Variant::Output(_))) {
            text.instantiate(&[kernel_file!("bindings/outputs.h")], "", &[on_slot]);
        }
        if self.bindings.iter().any(|&(_, _, binding, _)| binding == Binding::Splat) {
            text.include(kernel_file!("bindings/splat.h"));
        }
        self.declare_types(text);
        for &(_, name, binding, variant) in &self.bindings {
            match (binding, variant) {
                (Binding::Constant(Type::Number("int", _)), Variant::Constant(0x8000_0000)) => {
                    text.define(name, "(-2147483647 - 1)")
                }
                (Binding::Constant(Type::Number("int", _)), Variant::Constant(bits)) => {
                    text.define(name, format_args!("({})", bits as i32))
                }
                (Binding::Constant(Type::Number("uint", _)), Variant::Constant(bits)) => {
                    text.define(name, format_args!("{bits}u"))
                }
                (_, Variant::Constant(bits)) => text.define(name, float(f32::from_bits(bits))),
                _ => {
                    text.line(format_args!("typedef {} tx_type_of_{name};", variable_type(binding, variant)))
                }
            }
        }
    }

    /// `TX_ENV` declares, and `tx_env` passes, the parameters that handles stand for.
    fn declare_environment(&self, text: &mut Text) {
        let mut environment = vec![
            ("const bool".into(), "tx_inside".into()),
            ("TX_GLOBAL const float* __restrict__".into(), "tx_srgb".into()),
        ];
        environment.extend(self.sums.then(|| ("TX_IN_LOCAL uint*".into(), "tx_sum_room".into())));
        for &(slot, _, binding, variant) in &self.bindings {
            if matches!(binding, Binding::Sampled | Binding::Table | Binding::Output) {
                environment.extend(self.parameters_of(slot, binding, variant));
            }
        }
        // `restrict` has done its work at the entry point, and only burdens the optimiser further in.
        let declared = environment
            .iter()
            .map(|(kind, name): &Parameter| format!("{} {name}", kind.replace(" __restrict__", "")));
        text.define("TX_ENV", declared.collect::<Vec<_>>().join(", "));
        text.define("tx_env", environment.iter().map(|(_, name)| &**name).collect::<Vec<_>>().join(", "));
    }

    fn declare_types(&self, text: &mut Text) {
        let (mut declared, mut arrays) = (Vec::new(), Vec::new());
        for &(slot, _, binding, _) in &self.bindings {
            let (Binding::Array(item)
            | Binding::ArrayMut(item)
            | Binding::SmallArray(item, _)
            | Binding::Scalar(item)) = binding
            else {
                continue;
            };
            types::declare(text, &mut declared, &item);
            if !matches!(binding, Binding::Scalar(_)) && !arrays.contains(&item) {
                arrays.push(item);
                let atomic = matches!(item, Type::Number("float" | "int" | "uint", _));
                text.instantiate(&[kernel_file!("bindings/array.h")], item, &[("ATOMIC", flag(atomic))]);
            }
            if let Binding::SmallArray(_, count) = binding {
                text.line(format_args!(
                    "typedef struct {{ tx_packed_{item} at[{count}]; }} tx_items_type_{slot};"
                ));
            }
        }
    }

    /// The variables by which the body knows its bindings.
    pub fn variables(&self, text: &mut Text) {
        for &(slot, name, binding, variant) in &self.bindings {
            for (kind, name) in self
                .parameters_of(slot, binding, variant)
                .iter()
                .filter(|(kind, _)| [STATE, PLACE].contains(&&**kind))
            {
                text.line(format_args!("    {kind} {name} = &{name}_itself;"));
            }
            let value = match (binding, variant) {
                (Binding::Sampled, _) => "{$, 0}".into(),
                (Binding::Table, _) => "{$, tx_slots_$}".into(),
                (Binding::Output, _) => "{$}".into(),
                (_, Variant::Splat(dimensions, channels)) => {
                    format!("{{tx_memory_$, tx_state_$, {dimensions}, {channels}}}")
                }
                (Binding::Array(_) | Binding::ArrayMut(_), _) => "{tx_memory_$, tx_place_$}".into(),
                (Binding::SmallArray(_, count), _) => {
                    format!("{{tx_items_${}, {count}}}", if self.opencl() { "" } else { ".at" })
                }
                (Binding::Scalar(value), _) => format!("tx_unpack_{value}(tx_scalar_$)"),
                _ => continue,
            };
            text.line(format_args!(
                "    const tx_type_of_{name} {name} = {};",
                value.replace('$', &slot.to_string())
            ));
        }
    }

    /// The macro that calls a function's instance for the slot of the handle `t`, if any slot is `chosen`.
    fn on_slot(&self, chosen: impl Fn(&Variant) -> bool) -> Option<(&'static str, String)> {
        let mut slots = self.bindings.iter().filter(|(.., variant)| chosen(variant)).map(|&(slot, ..)| slot);
        let last = slots.next_back()?;
        let choices: String = slots.map(|slot| format!("t.slot == {slot} ? f##{slot} args : ")).collect();
        Some(("ON_SLOT(f, args)", format!("({choices}f##{last} args)")))
    }

    fn texel_macros(&self, texels: Texels) -> Macros {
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
            (
                "ALIGNMENT",
                if texels.alignment == 0 { natural_alignment } else { texels.alignment.to_string() },
            ),
            ("FAR", flag(texels.far)),
            ("RUNS", flag(texels.runs)),
            // Where runs move at once, only the last of a row takes this loop.
            ("UNROLL_RUN", unroll(self.capabilities.gpu && formats.is_some() && !texels.runs)),
        ]
    }

    fn sampling_macros(&self, texels: Texels, sampling: Sampling, table: bool) -> Macros {
        let many_images = self.opencl() && texels.in_image && sampling.mips;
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
            (
                "MAG_FILTER",
                known_or(sampling.filters.map(|filters| super::state::filter_code(filters.0)), "mag_filter"),
            ),
            (
                "MIN_FILTER",
                known_or(sampling.filters.map(|filters| super::state::filter_code(filters.1)), "min_filter"),
            ),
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
                unroll(
                    self.capabilities.gpu
                        && !many_images
                        && !texels.shape.is_cube()
                        && texels.formats.is_some(),
                ),
            ),
        ]
    }
}

fn flag(on: bool) -> String {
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
fn suffix(shape: Shape) -> String {
    format!("{}{}", if shape.is_cube() { "_" } else { "" }, shape.name().replace('-', "_"))
}

fn variable_type(binding: Binding, variant: Variant) -> String {
    match (binding, variant) {
        (_, Variant::Source(texels, _)) => format!("tx_sampled{}", suffix(texels.shape)),
        (_, Variant::Table(texels, _)) => format!("tx_table{}", suffix(texels.shape)),
        (Binding::Array(item), _) => format!("tx_array_{item}"),
        (Binding::ArrayMut(item), _) => format!("tx_array_mut_{item}"),
        (Binding::SmallArray(item, _), _) => format!("tx_small_array_{item}"),
        (Binding::Scalar(value), _) => value.to_string(),
        (Binding::Splat, _) => "tx_splat_target".into(),
        _ => "tx_output".into(),
    }
}

/// The types of a shape's points and gradients, and their conversions to and from the library's.
fn shape_macros(shape: Shape) -> Macros {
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
