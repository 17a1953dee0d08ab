//! Device declarations of Rust types.
//!
//! A `float3` has 12 bytes in CUDA and 16 in OpenCL, so each type is declared twice: as the dialect has
//! it, and packed, from numbers alone, as Rust has it. Memory and parameters hold the packed one.

use texelle_core::backend::Type;

use super::Text;

/// Declares a type after its parts, unless that has been done.
pub(super) fn declare(text: &mut Text, declared: &mut Vec<Type>, name: &Type) {
    if declared.contains(name) {
        return;
    }
    // The type and the spelling of each part: in the value, and in the packed struct.
    let parts: Vec<(Type, String, String)> = match *name {
        Type::Array(item, count) if name.is_vector() => {
            ["x", "y", "z", "w"][..count].iter().map(|c| (*item, format!(".{c}"), format!(".{c}"))).collect()
        }
        Type::Array(item, _) => {
            vec![(*item, if name.is_matrix() { ".row[i]" } else { ".at[i]" }.into(), ".at[i]".into())]
        }
        Type::Struct(_, fields) => {
            fields.iter().map(|(field, part)| (*part, format!(".{field}"), format!(".{field}"))).collect()
        }
        _ => Vec::new(),
    };
    parts.iter().for_each(|(part, ..)| declare(text, declared, part));
    declared.push(*name);

    let count = if let Type::Array(_, count) = *name { count } else { 1 };
    let field = |spelling: &str| spelling[1..].replace("[i]", &format!("[{count}]"));
    if parts.is_empty() {
        text.line(format_args!("typedef struct {{ {name} number; }} tx_packed_{name};"));
        text.line(format_args!("TX_FN {name} tx_unpack_{name}(tx_packed_{name} p) {{ return p.number; }}"));
        text.line(format_args!("TX_FN tx_packed_{name} tx_pack_{name}({name} v) {{ const tx_packed_{name} p = {{v}}; return p; }}"));
        return;
    }
    let each = |write: &dyn Fn(&Type, &str, &str) -> String| {
        parts.iter().map(|(part, value, packed)| write(part, value, packed)).collect::<String>()
    };
    if !name.is_vector() && !name.is_matrix() {
        text.line(format_args!(
            "typedef struct {{ {}}} {name};",
            each(&|part, value, _| format!("{part} {}; ", field(value)))
        ));
    }
    text.line(format_args!(
        "typedef struct {{ {}}} tx_packed_{name};",
        each(&|part, _, packed| format!("tx_packed_{part} {}; ", field(packed)))
    ));
    text.line(format_args!(
        "typedef char tx_layout_of_{name}_is_rusts[sizeof(tx_packed_{name}) == {} ? 1 : -1];",
        name.bytes()
    ));

    let repeat = if parts[0].2.ends_with("[i]") {
        format!("for (int i = 0; i < {count}; ++i) ")
    } else {
        String::new()
    };
    let unpack = each(&|part, value, packed| format!("{repeat}v{value} = tx_unpack_{part}(p{packed}); "));
    let pack = each(&|part, value, packed| format!("{repeat}p{packed} = tx_pack_{part}(v{value}); "));
    text.line(format_args!(
        "TX_FN {name} tx_unpack_{name}(tx_packed_{name} p) {{ {name} v; {unpack}return v; }}"
    ));
    text.line(format_args!(
        "TX_FN tx_packed_{name} tx_pack_{name}({name} v) {{ tx_packed_{name} p; {pack}return p; }}"
    ));
}
