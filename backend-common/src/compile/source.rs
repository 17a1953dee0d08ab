//! Writes the whole source of one variant of a kernel: the dialect, the library, an instance of the
//! binding templates for each binding, and an entry point around the user's body.

use std::fmt::Display;

use texelle_core::Table;
use texelle_core::backend::{Arg, Binding, Call, KernelDesc, exact};

use super::macros::real_macros;
use super::parameters::Parameters;
use super::{Signature, bindings};
use crate::compile::state::ENUMS;
use crate::compile::variant::{
    Declaration, Variant, describe_source, merge_entries, packed_entry, table_holds_images,
};
use crate::storage::layout::Layout;
use crate::{Capabilities, Syntax};

/// Images that OpenCL binds for a chain of any length, so that its length is no part of the variant.
pub(crate) const CHAIN_IMAGES: u32 = 16;

/// What `Launch::spare_registers` declares.
pub(crate) const SPARES_REGISTERS: &str = "TX_SPARES_REGISTERS";

/// A file of `kernels/`, with its name for the compiler's messages.
#[derive(Clone, Copy)]
pub(super) struct File(pub &'static str, pub &'static str);

macro_rules! kernel_file {
    ($path:literal) => {
        $crate::compile::source::File(
            concat!("texelle/", $path),
            include_str!(concat!("../../kernels/", $path)),
        )
    };
}
pub(super) use kernel_file;

/// Source that is being put together.
#[derive(Default)]
pub(super) struct Text(String);

impl Text {
    pub fn line(&mut self, line: impl Display) {
        self.0 += &format!("{line}\n");
    }

    pub fn define(&mut self, name: &str, value: impl Display) {
        self.line(format_args!("#define {name} {value}"));
    }

    pub fn include(&mut self, File(name, source): File) {
        self.numbered(name, source);
    }

    /// Text whose lines count from 1 in the compiler's messages.
    fn numbered(&mut self, name: &str, source: &str) {
        // The blank line ends a `\` that the text may end in.
        self.line(format_args!("#line 1 \"{name}\"\n{source}\n\n#line 1 \"texelle/generated\""));
    }

    /// Templates with `$` replaced by `name`, and with macros that last as long as they do.
    pub fn instantiate(&mut self, templates: &[File], name: impl Display, macros: &[(&str, String)]) {
        let name = name.to_string();
        macros.iter().for_each(|(signature, value)| self.define(signature, value.replace('$', &name)));
        templates.iter().for_each(|File(path, source)| self.numbered(path, &source.replace('$', &name)));
        macros
            .iter()
            .filter_map(|(signature, _)| signature.split('(').next())
            .for_each(|name| self.line(format_args!("#undef {name}")));
    }
}

/// The entry point has a prefix, so that a kernel may be called `step` or `main`.
pub(crate) fn entry_name(kernel: &KernelDesc) -> String {
    format!("tx_kernel_{}", kernel.name)
}

/// The name of the entry point, and the source, that a device with these capabilities would compile for a
/// call. The call's resources may be on any device, so a kernel can be checked where there is no GPU.
pub fn source_for(capabilities: &Capabilities, call: &Call<'_>) -> (String, String) {
    let variant = |binding, arg: &Arg<'_>| match (binding, arg) {
        (Binding::Sampled, Arg::Sampled(from, sampler)) => {
            Variant::source(capabilities, &Layout::planned(capabilities, from), sampler).0
        }
        (Binding::Output, Arg::Window(to)) => {
            Variant::output(capabilities, &Layout::planned(capabilities, to))
        }
        (_, Arg::Splat(to, sampler, bound)) => Variant::splat(capabilities, to, sampler, bound.is_some()),
        (_, Arg::Table(table)) => planned_table(capabilities, table),
        _ => Variant::fixed(&binding, arg),
    };
    let bound = call.kernel.bindings.iter().zip(call.args);
    let declarations: Vec<_> = bound
        .map(|((name, binding), arg)| Declaration { name: name.into(), variant: variant(*binding, arg) })
        .collect();
    let signature = Signature::new(call.kernel, &declarations, call.group.unwrap_or([1; 3]));
    (entry_name(call.kernel), generate(capabilities, &signature))
}

fn planned_table(capabilities: &Capabilities, table: &Table) -> Variant {
    let entries: Vec<_> =
        table.entries().map(|(_, entry, _)| Layout::planned(capabilities, &entry)).collect();
    let in_image = table_holds_images(capabilities, &entries);
    let described = entries.iter().zip(table.entries()).map(|(entry, (.., sampler))| {
        let entry = if in_image { *entry } else { packed_entry(entry, 0) };
        let (texels, sampling, _) = describe_source(capabilities, &entry, sampler);
        (texels, sampling)
    });
    merge_entries(table.shape(), in_image, described)
}

/// The whole source of a program.
pub(crate) fn generate(capabilities: &Capabilities, signature: &Signature<'_>) -> String {
    let Signature { kernel, declarations, stated_group } = *signature;
    let mut text = Text::default();
    let doubles = declarations.iter().any(|declared| declared.variant.has_doubles());
    text.define("TX_DOUBLES", i32::from(doubles));
    text.define("TX_DENSE", i32::from(kernel.mentions("TX_READS_DENSELY")));
    library(&mut text, capabilities, doubles);
    let sums = kernel.mentions("tx_group_sum");
    let glue = bindings::Glue::new(capabilities, declarations, sums);
    glue.declare(&mut text);
    text.numbered("helpers", &kernel.helpers);

    let spares_registers = declarations.iter().any(|declared| declared.name == SPARES_REGISTERS);
    let bounds = match stated_group {
        Some([x, y, z]) => format!("TX_GROUP_OF({x}, {y}, {z}) "),
        None if capabilities.syntax == Syntax::Cuda && spares_registers => {
            "__launch_bounds__(256, 4) ".into()
        }
        None => String::new(),
    };
    let parameters = Parameters::new(capabilities, declarations);
    text.line(format_args!("TX_KERNEL void {bounds}{}(\n    {}) {{", entry_name(kernel), parameters.list()));
    text.line("    const int3 tx_extent = TX_INT3(tx_launch.extent);");
    text.line("    const int3 tx_group_id = TX_GROUP_IN_LAUNCH + TX_INT3(tx_launch.first_group);");
    text.line("    const int3 tx_id = tx_group_id * tx_group_size + tx_local_id;");
    if sums {
        text.line(format_args!("    TX_LOCAL uint tx_sum_words[{}];", capabilities.max_group));
    }
    if sums || kernel.mentions("tx_barrier") {
        // Every thread must reach a barrier, so those outside the extent run too, and their stores are dropped.
        text.line("    const bool tx_inside = tx_within(tx_id, tx_extent);");
    } else {
        text.line("    if (!tx_within(tx_id, tx_extent)) return;\n    const bool tx_inside = true;");
    }
    parameters.receive(&mut text);
    glue.variables(&mut text);
    text.numbered("body", &kernel.body);
    text.line("}");
    text.0
}

fn library(text: &mut Text, capabilities: &Capabilities, doubles: bool) {
    let cuda = capabilities.syntax == Syntax::Cuda;
    let switches = [
        ("TX_CUDA", cuda),
        ("TX_OPENCL", !cuda),
        ("TX_ROUNDS_DIVISION", capabilities.rounds_division),
        ("TX_SHORT_LOOPS", capabilities.short_loops),
        ("TX_LONG_ATOMICS", capabilities.long_atomics),
        ("TX_TAKES_PTX", capabilities.takes_ptx),
        ("TX_QUICK_DENORMALS", capabilities.quick_denormals),
        ("TX_PRECISE_NATIVE_DIVIDE", capabilities.precise_native_divide),
        ("TX_CLAMPS_POSITIONS", capabilities.clamps_positions),
    ];
    switches.into_iter().for_each(|(name, on)| text.define(name, i32::from(on)));
    ENUMS.iter().for_each(|(name, value)| text.define(name, value));

    let horner = |polynomial: &[f32]| {
        polynomial[1..].iter().fold(float(polynomial[0]), |sum, &c| format!("fma({sum}, x, {})", float(c)))
    };
    text.define("TX_COORDINATE_LIMIT", float(exact::COORDINATE_LIMIT));
    text.define("TX_HEADROOM", float(exact::HEADROOM as f32));
    text.define("TX_MOST_TAPS", exact::MAX_TAPS);
    text.define("TX_UNROLL_ON_GPU", if capabilities.gpu { "TX_UNROLL" } else { "TX_ROLLED" });
    text.define("TX_LOG2_POLYNOMIAL(x)", horner(&exact::LOG2_POLYNOMIAL));
    text.define("TX_EXP2_POLYNOMIAL(x)", horner(&exact::EXP2_POLYNOMIAL));

    text.include(if cuda { kernel_file!("dialect/cuda.h") } else { kernel_file!("dialect/opencl.h") });
    if capabilities.slow_fma {
        text.include(kernel_file!("dialect/fma.h"));
    }
    let files = [
        kernel_file!("dialect/shared.h"),
        kernel_file!("library/state.h"),
        kernel_file!("library/format.h"),
        kernel_file!("library/scalar.h"),
        kernel_file!("library/memory.h"),
        kernel_file!("library/sums.h"),
        kernel_file!("library/filter.h"),
        kernel_file!("library/cube.h"),
        kernel_file!("library/functions.h"),
    ];
    files.into_iter().for_each(|file| text.include(file));
    let reals = [kernel_file!("library/real.h"), kernel_file!("library/position.h")];
    if doubles {
        text.include(kernel_file!("library/doubles.h"));
        text.instantiate(&reals, "double", &real_macros(true));
    }
    text.instantiate(&reals, "float", &real_macros(false));
    if cuda {
        text.include(kernel_file!("library/images_cuda.h"));
    } else if capabilities.has_images() {
        text.include(kernel_file!("library/images_opencl.h"));
    }
}

/// A literal that reads back as the same float.
pub(super) fn float(value: f32) -> String {
    if value.is_finite() { format!("({value:e}f)") } else { format!("as_float({:#x}u)", value.to_bits()) }
}
