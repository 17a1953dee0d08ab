//! The generated code around a kernel's bindings: instances of the templates, and the body's variables.

use std::ops::RangeInclusive;

use texelle_core::Shape;
use texelle_core::backend::Type;

use super::macros::{
    array_macros, flag, shape_macros, source_macros, splat_macros, strided, suffix, texel_macros,
};
use super::parameters::{self, Parameter, has_constant_pointers};
use super::source::{Text, float, kernel_file};
use super::types;
use super::variant::{Declaration, Variant};
use crate::Capabilities;

pub(super) struct Glue<'a> {
    capabilities: &'a Capabilities,
    /// Each variable's slot, name and variant.
    bindings: Vec<(usize, &'a str, Variant)>,
    /// Each macro's name and text.
    macros: Vec<(&'a str, String)>,
    /// Whether the kernel calls `tx_group_sum`.
    sums: bool,
}

impl<'a> Glue<'a> {
    pub fn new(capabilities: &'a Capabilities, declarations: &'a [Declaration<'a>], sums: bool) -> Self {
        let (mut bindings, mut macros) = (Vec::new(), Vec::new());
        for Declaration { name, variant } in declarations {
            match *variant {
                Variant::Constant(number, bits) => macros.push((&**name, literal(number, bits))),
                Variant::Macro(text) => macros.push((&**name, text.into())),
                variant => bindings.push((bindings.len(), &**name, variant)),
            }
        }
        Self { capabilities, bindings, macros, sums }
    }

    /// Everything between the library and the user's helpers.
    pub fn declare(&self, text: &mut Text) {
        if self.bindings.iter().any(|(.., variant)| matches!(variant, Variant::Strided(..))) {
            text.include(kernel_file!("library/strided.h"));
        }
        self.declare_environment(text);
        for &(slot, _, variant) in &self.bindings {
            match variant {
                Variant::Source(texels, sampling) | Variant::Table(texels, sampling) => {
                    let templates = [
                        kernel_file!("bindings/texels.h"),
                        kernel_file!("bindings/taps.h"),
                        kernel_file!("bindings/blend.h"),
                        kernel_file!("bindings/sampling.h"),
                        kernel_file!("bindings/source.h"),
                    ];
                    let table = matches!(variant, Variant::Table(..));
                    text.instantiate(
                        &templates,
                        slot,
                        &[
                            texel_macros(self.capabilities, texels),
                            source_macros(self.capabilities, texels, sampling, table),
                        ]
                        .concat(),
                    );
                }
                Variant::Strided(elements, Some(sampling)) => {
                    let templates = [
                        kernel_file!("bindings/elements.h"),
                        kernel_file!("bindings/taps.h"),
                        kernel_file!("bindings/blend.h"),
                    ];
                    text.instantiate(&templates, slot, &array_macros(self.capabilities, elements, sampling));
                }
                Variant::Splat { .. } => text.instantiate(
                    &[kernel_file!("bindings/taps.h"), kernel_file!("bindings/splat.h")],
                    slot,
                    &splat_macros(self.capabilities, variant),
                ),
                Variant::Output(texels) => text.instantiate(
                    &[kernel_file!("bindings/output.h")],
                    slot,
                    &texel_macros(self.capabilities, texels),
                ),
                _ => {}
            }
        }
        for &shape in Shape::ALL {
            let point = shape.coordinates() + usize::from(shape.is_array());
            if let Some(on_slot) = self
                .on_slot(|v| matches!(v, Variant::Source(t, _) | Variant::Table(t, _) if t.shape == shape))
            {
                text.instantiate(
                    &[kernel_file!("bindings/shape.h")],
                    suffix(shape),
                    &[shape_macros(shape), vec![on_slot]].concat(),
                );
                let handle = format!("tx_sampled{}", suffix(shape));
                check_length(text, "tx_as_point", &handle, point..=point);
                check_length(text, "tx_as_step", &handle, shape.coordinates()..=shape.coordinates());
            }
            if let Some(on_slot) =
                self.on_slot(|v| matches!(v, Variant::Splat { shape: own, .. } if *own == shape))
            {
                let macros = [shape_macros(shape), vec![on_slot]].concat();
                text.instantiate(&[kernel_file!("bindings/splats.h")], suffix(shape), &macros);
                check_length(text, "tx_as_point", &format!("tx_splat_target{}", suffix(shape)), point..=4);
            }
        }
        if let Some(on_slot) = self.on_slot(|variant| matches!(variant, Variant::Output(_))) {
            text.instantiate(&[kernel_file!("bindings/outputs.h")], "", &[on_slot]);
        }
        if let Some(&(.., first)) =
            self.bindings.iter().find(|(.., variant)| matches!(variant, Variant::Splat { .. }))
        {
            text.line(format_args!("typedef {} tx_splat_target;", variable_type(first)));
        }
        self.declare_types(text);
        self.macros.iter().for_each(|(name, value)| text.define(name, value));
        for &(slot, name, variant) in &self.bindings {
            text.define(&format!("tx_slot_of_{name}"), slot);
            text.line(format_args!("typedef {} tx_type_of_{name};", variable_type(variant)));
        }
    }

    /// `TX_ENV` declares, and `tx_env` passes, the parameters that handles stand for.
    fn declare_environment(&self, text: &mut Text) {
        let mut common = vec![("const bool", "tx_inside"), ("TX_GLOBAL const float*", "tx_srgb")];
        common.extend(self.sums.then_some(("TX_IN_LOCAL uint*", "tx_sum_words")));
        let mut own = Vec::new();
        for &(slot, _, variant) in &self.bindings {
            if matches!(
                variant,
                Variant::Source(..)
                    | Variant::Table(..)
                    | Variant::Output(_)
                    | Variant::Splat { .. }
                    | Variant::Strided(_, Some(_))
            ) {
                own.extend(parameters::of_binding(self.capabilities, slot, variant));
            }
        }
        let declared = common.iter().map(|(kind, name)| format!("{kind} {name}"));
        let names = common.iter().map(|&(_, name)| name).chain(own.iter().map(|parameter| &*parameter.name));
        text.define(
            "TX_ENV",
            declared.chain(own.iter().map(Parameter::in_function)).collect::<Vec<_>>().join(", "),
        );
        text.define("tx_env", names.collect::<Vec<_>>().join(", "));
    }

    fn declare_types(&self, text: &mut Text) {
        let (mut declared, mut arrays) = (Vec::new(), Vec::new());
        for &(slot, _, variant) in &self.bindings {
            let (Variant::Array { item, .. }
            | Variant::Pointer { item, .. }
            | Variant::SmallArray(item, _)
            | Variant::Scalar(item)) = variant
            else {
                continue;
            };
            types::declare(text, &mut declared, &item);
            if matches!(variant, Variant::Array { .. } | Variant::SmallArray(..)) && !arrays.contains(&item) {
                arrays.push(item);
                let atomic = matches!(item, Type::Number("float" | "int" | "uint", _));
                text.instantiate(&[kernel_file!("bindings/array.h")], item, &[("ATOMIC", flag(atomic))]);
            }
            if let Variant::SmallArray(_, count) = variant {
                text.line(format_args!(
                    "typedef struct {{ tx_packed_{item} at[{count}]; }} tx_items_type_{slot};"
                ));
            }
        }
    }

    /// The variables by which the body knows its bindings.
    pub fn variables(&self, text: &mut Text) {
        for &(slot, name, variant) in &self.bindings {
            let value = match variant {
                Variant::Source(..) => "{$, 0}".into(),
                Variant::Table(..) => "{$, tx_slots_$}".into(),
                Variant::Output(_) | Variant::Splat { .. } => "{$}".into(),
                Variant::Strided(elements, _) => strided(elements),
                Variant::Array { .. } => "{tx_memory_$, tx_place_$}".into(),
                Variant::Pointer { .. } => format!("(tx_type_of_{name})(tx_memory_$ + tx_offset_$)"),
                Variant::SmallArray(_, count) => {
                    format!(
                        "{{tx_items_${}, {count}}}",
                        if has_constant_pointers(self.capabilities) { "" } else { ".at" }
                    )
                }
                Variant::Scalar(value) => format!("tx_unpack_{value}(tx_scalar_$)"),
                Variant::Constant(..) | Variant::Macro(_) => continue,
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
}

/// Declares `check`, which compiles only for a handle of this type with a point of so many coordinates.
fn check_length(text: &mut Text, check: &str, handle: &str, lengths: RangeInclusive<usize>) {
    let macros = [
        ("CHECK", check.into()),
        ("LENGTH", lengths.start().to_string()),
        ("LONGEST", lengths.end().to_string()),
    ];
    text.instantiate(&[kernel_file!("bindings/points.h")], handle, &macros);
}

/// A constant as C writes it.
fn literal(number: Type, bits: u32) -> String {
    match number {
        Type::Number("int", _) if bits as i32 == i32::MIN => "(-2147483647 - 1)".into(),
        Type::Number("int", _) => format!("({})", bits as i32),
        Type::Number("uint", _) => format!("{bits}u"),
        _ => float(f32::from_bits(bits)),
    }
}

fn variable_type(variant: Variant) -> String {
    match variant {
        Variant::Source(texels, _) => format!("tx_sampled{}", suffix(texels.shape)),
        Variant::Table(texels, _) => format!("tx_table{}", suffix(texels.shape)),
        Variant::Output(_) => "tx_output".into(),
        Variant::Strided(..) => "tx_strided".into(),
        Variant::Splat { shape, .. } => format!("tx_splat_target{}", suffix(shape)),
        Variant::Array { item, written } => format!("tx_array_{}{item}", if written { "mut_" } else { "" }),
        Variant::Pointer { item, written } => {
            let packed = if matches!(item, Type::Number(..)) { "" } else { "tx_packed_" };
            format!("TX_GLOBAL {}{packed}{item}*", if written { "" } else { "const " })
        }
        Variant::SmallArray(item, _) => format!("tx_small_array_{item}"),
        Variant::Scalar(value) => value.to_string(),
        Variant::Constant(..) | Variant::Macro(_) => unreachable!("a macro is no variable"),
    }
}
