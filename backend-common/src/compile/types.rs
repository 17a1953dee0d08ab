//! Device declarations of Rust types.
//!
//! A `float3` has 12 bytes in CUDA and 16 in OpenCL, so each type is declared twice: as the dialect has
//! it, and packed, from numbers alone, as Rust has it. Memory and parameters hold the packed one.
//!
//! `TX_EACH_NUMBER_T(F, v, p)` calls `F` on each number of a value with its twin in a packed struct. It is a
//! macro so that it works in any address space, and never copies a struct out of global memory, which
//! crashes rusticl 22.3.

use texelle_core::backend::Type;

use super::source::Text;

/// Declares a type after its parts, unless that has been done.
pub(super) fn declare(text: &mut Text, declared: &mut Vec<Type>, name: &Type) {
    if declared.contains(name) {
        return;
    }
    // The type and the field of each part.
    let parts: Vec<(Type, &str)> = match *name {
        Type::Array(item, count) if name.is_vector() => {
            ["x", "y", "z", "w"][..count].iter().map(|&c| (*item, c)).collect()
        }
        Type::Array(item, _) => vec![(*item, if name.is_matrix() { "row" } else { "at" })],
        Type::Struct(_, fields) => fields.iter().map(|&(field, part)| (part, field)).collect(),
        _ => Vec::new(),
    };
    parts.iter().for_each(|(part, _)| declare(text, declared, part));
    declared.push(*name);

    let (length, index, repeat) = match *name {
        Type::Array(_, count) if !name.is_vector() => {
            let i = format!("tx_in_{name}");
            (format!("[{count}]"), format!("[{i}]"), format!("for (int {i} = 0; {i} < {count}; ++{i}) "))
        }
        _ => Default::default(),
    };
    let fields = |prefix: &str| {
        parts.iter().map(|(part, field)| format!("{prefix}{part} {field}{length}; ")).collect::<String>()
    };
    let visit = |(part, field): &(Type, &str)| {
        format!("{repeat}TX_EACH_NUMBER_{part}(tx_f, (tx_v).{field}{index}, (tx_p).{field}{index}) ")
    };
    let (packed, each) = match name {
        Type::Number(..) => (format!("{name} number; "), "tx_f(tx_v, (tx_p).number);".into()),
        _ => (fields("tx_packed_"), parts.iter().map(visit).collect::<String>()),
    };
    if !parts.is_empty() && !name.is_vector() && !name.is_matrix() {
        text.line(format_args!("typedef struct {{ {}}} {name};", fields("")));
    }
    text.line(format_args!("typedef struct {{ {packed}}} tx_packed_{name};"));
    text.line(format_args!(
        "typedef char tx_layout_of_{name}_is_rusts[sizeof(tx_packed_{name}) == {} ? 1 : -1];",
        name.bytes()
    ));
    text.define(&format!("TX_EACH_NUMBER_{name}(tx_f, tx_v, tx_p)"), format_args!("{{ {each} }}"));
    text.line(format_args!("TX_FN {name} tx_unpack_{name}(tx_packed_{name} p) {{ {name} v; TX_EACH_NUMBER_{name}(TX_UNPACK, v, p) return v; }}"));
}
