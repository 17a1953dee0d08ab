//! The parameters of a kernel's entry point.
//!
//! OpenCL promises only 1 KiB for them, and a source takes a quarter of that. If they overflow a device's limit, all
//! that the bindings would pass by value goes in one block of constant memory, from which the entry point copies it.

use super::macros::suffix;
use super::source::{CHAIN_IMAGES, Text};
use super::state::{AxesState, Grid, PlaceState, State};
use super::variant::{Declaration, Texels, Variant};
use crate::storage::plan::Filtering;
use crate::{Capabilities, Syntax};

/// The size of a pointer, image or sampler. No value has a larger alignment, so each is padded to this in the block.
pub(crate) const WORD_BYTES: usize = 8;

pub(super) struct Parameter {
    kind: String,
    pub name: String,
    passing: Passing,
}

#[derive(Clone, Copy)]
enum Passing {
    /// A pointer, image or sampler.
    Handle,
    /// So many bytes.
    Value(usize),
    /// So many bytes, which every function but the entry point takes by pointer, because a copy at each inlined call
    /// is most of what a compiler would spend its time on.
    Struct(usize),
}

impl Parameter {
    /// As a function other than the entry point declares it.
    pub fn in_function(&self) -> String {
        let pointer = if matches!(self.passing, Passing::Struct(_)) { "*" } else { "" };
        // `restrict` has done its work at the entry point, and only burdens the optimiser further in.
        format!("{}{pointer} {}", self.kind.replace(" __restrict__", ""), self.name)
    }

    fn in_entry(&self) -> String {
        let itself = if matches!(self.passing, Passing::Struct(_)) { "_itself" } else { "" };
        format!("{} {}{itself}", self.kind, self.name)
    }

    /// Its padded size, if it is passed by value.
    fn value_bytes(&self) -> Option<usize> {
        match self.passing {
            Passing::Handle => None,
            Passing::Value(bytes) | Passing::Struct(bytes) => Some(bytes.next_multiple_of(WORD_BYTES)),
        }
    }
}

/// The parameters of all of a kernel's bindings.
pub(super) struct Parameters {
    all: Vec<Parameter>,
    /// Whether their values are in the block, which is then the last parameter.
    pub overflow: bool,
}

impl Parameters {
    pub fn new(capabilities: &Capabilities, declarations: &[Declaration<'_>]) -> Self {
        let bindings = declarations.iter().map(|declared| declared.variant);
        let bindings =
            bindings.filter(|variant| !matches!(variant, Variant::Constant(..) | Variant::Macro(_)));
        let all: Vec<_> = bindings
            .enumerate()
            .flat_map(|(slot, variant)| of_binding(capabilities, slot, variant))
            .collect();
        let own: usize = all.iter().map(|parameter| parameter.value_bytes().unwrap_or(WORD_BYTES)).sum();
        let bytes = size_of::<Grid>() + WORD_BYTES + own;
        Self { all, overflow: capabilities.syntax == Syntax::OpenCl && bytes > capabilities.parameter_bytes }
    }

    /// The entry point's list.
    pub fn list(&self) -> String {
        let own = self.all.iter().filter(|parameter| !self.overflow || parameter.value_bytes().is_none());
        let mut list = vec!["const tx_grid tx_launch".into(), "TX_SRGB_TABLE".into()];
        list.extend(own.map(Parameter::in_entry));
        list.extend(self.overflow.then(|| "__constant tx_u64* tx_values".into()));
        list.join(",\n    ")
    }

    /// The lines of the entry point after which each parameter is as the other functions take it.
    pub fn receive(&self, text: &mut Text) {
        let mut word = 0;
        for parameter @ Parameter { kind, name, passing } in &self.all {
            if let Some(bytes) = parameter.value_bytes().filter(|_| self.overflow) {
                text.line(format_args!(
                    "    {} = *(__constant {kind}*)(tx_values + {word});",
                    parameter.in_entry()
                ));
                word += bytes / WORD_BYTES;
            }
            if let Passing::Struct(_) = passing {
                text.line(format_args!("    {kind}* {name} = &{name}_itself;"));
            }
        }
    }
}

/// OpenCL C passes a small array as a pointer to constant memory, and CUDA C++ as a struct.
pub(super) fn has_constant_pointers(capabilities: &Capabilities) -> bool {
    capabilities.syntax == Syntax::OpenCl
}

/// The parameters of one binding, in the order in which `launch/arguments.rs` passes them.
pub(super) fn of_binding(capabilities: &Capabilities, slot: usize, variant: Variant) -> Vec<Parameter> {
    let passes_images = !capabilities.image_objects;
    let new = |kind: &str, name: &str, passing| Parameter {
        kind: kind.into(),
        name: format!("tx_{name}_{slot}"),
        passing,
    };
    let handle = |kind: &str, name: &str| new(kind, name, Passing::Handle);
    let value = |kind: &str, name: &str, bytes| new(kind, name, Passing::Value(bytes));
    let state = new("const tx_state", "state", Passing::Struct(size_of::<State>()));
    let place = new("const tx_place", "place", Passing::Struct(size_of::<PlaceState>()));
    let read = handle("TX_GLOBAL const uchar* __restrict__", "memory");
    let written = handle("TX_GLOBAL uchar* __restrict__", "memory");
    let read_and_written = handle("TX_GLOBAL uchar*", "memory");
    let image = |access: &str, texels: Texels, name: &str| {
        handle(&format!("__{access}_only image{}_t", suffix(texels.image_shape)), name)
    };
    match variant {
        Variant::Source(texels, sampling) => {
            let hardware = sampling.filtering != Some(Filtering::ByLoads);
            let images = if !passes_images || !texels.in_image && !hardware {
                0
            } else if sampling.mips {
                CHAIN_IMAGES
            } else {
                1
            };
            let images = (0..images).map(|level| image("read", texels, &format!("image{level}")));
            let sampler = (passes_images && hardware).then(|| handle("sampler_t", "sampler"));
            [state]
                .into_iter()
                .chain((!texels.in_image).then_some(read))
                .chain(images)
                .chain(sampler)
                .collect()
        }
        Variant::Table(texels, _) => {
            let slots = value("const int", "slots", size_of::<i32>());
            let states = handle("TX_GLOBAL const tx_state* __restrict__", "states");
            [slots, states].into_iter().chain((!texels.in_image).then_some(read)).collect()
        }
        Variant::Output(texels) if !texels.in_image => vec![place, written],
        Variant::Output(texels) => {
            [place].into_iter().chain(passes_images.then(|| image("write", texels, "image"))).collect()
        }
        Variant::Strided(elements, sampling) => {
            let axes = new("const tx_axes", "axes", Passing::Struct(size_of::<AxesState>()));
            let memory = if elements.written { written } else { read };
            sampling.map(|_| state).into_iter().chain([axes, memory]).collect()
        }
        Variant::Splat { .. } => vec![state, written],
        Variant::Array { written, .. } => vec![place, if written { read_and_written } else { read }],
        Variant::Pointer { written, .. } => {
            let offset = value("const tx_u64", "offset", size_of::<u64>());
            vec![offset, if written { read_and_written } else { read }]
        }
        Variant::SmallArray(item, _) if has_constant_pointers(capabilities) => {
            vec![handle(&format!("__constant tx_packed_{item}*"), "items")]
        }
        Variant::SmallArray(item, count) => {
            vec![value(&format!("TX_BY_VALUE tx_items_type_{slot}"), "items", count * item.bytes())]
        }
        Variant::Scalar(item) => vec![value(&format!("const tx_packed_{item}"), "scalar", item.bytes())],
        Variant::Constant(..) | Variant::Macro(_) => Vec::new(),
    }
}
