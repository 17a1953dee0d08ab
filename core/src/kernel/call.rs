//! A launch as a backend receives it, and the checks that it has passed.

use std::fmt::{self, Display};
use std::sync::Arc;

use super::{Binding, KernelDesc};
use crate::error::require;
use crate::operations::backward::check_differentiable;
use crate::operations::operand::Operand;
use crate::operations::sampling::check_filtered_at_points;
use crate::operations::{check_storable, check_writable};
use crate::{DeviceInfo, Extent, Result, SamplerDesc, Source, Storage, Table};

/// The argument for a [`Binding`], as a backend receives it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Arg<'a> {
    /// For a sampled source.
    Sampled(Source<'a>, &'a SamplerDesc),
    /// For a splat target, with the [bound](super::Splat::bounded) on its values if it has one. Its window may have a shape
    /// with layers, and a frame.
    Splat(Source<'a>, &'a SamplerDesc, Option<f32>),
    /// For an output or an array.
    Window(Source<'a>),
    /// For a table.
    Table(&'a Table),
    /// For a scalar, a small array or a constant.
    Bytes(&'a [u8]),
}

/// A launch that has passed validation.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The kernel.
    pub kernel: &'a KernelDesc,
    /// An argument for each of its bindings, in their order.
    pub args: &'a [Arg<'a>],
    /// The threads to run.
    pub extent: Extent,
    /// The shape of a group, if the kernel or the launch has chosen one.
    pub group: Option<[u32; 3]>,
}

/// What an error says was tried: launching a kernel, or binding one of its arguments.
#[derive(Clone, Copy)]
pub(super) struct Action<'a>(pub &'a KernelDesc, pub Option<&'a str>);

impl Display for Action<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.1 {
            Some(binding) => write!(f, "bind {binding:?} of kernel {:?}", self.0.name),
            None => write!(f, "launch kernel {:?}", self.0.name),
        }
    }
}

impl Call<'_> {
    pub(super) fn check(&self, device: &Arc<DeviceInfo>) -> Result<()> {
        let action = Action(self.kernel, None);
        self.extent.check(action)?;
        if let Some(group) = self.group {
            let (threads, most) = (Extent::new(group, 3).count(), device.limits.group);
            let fits = (1..=most.into()).contains(&threads) && group[2] <= 64;
            require!(
                fits,
                action,
                "group",
                Extent::new(group, 3),
                "is outside this device's limits of 1 to {most} threads, 64 along z"
            );
        }
        let bound = || self.kernel.bindings.iter().zip(self.args);
        for ((name, binding), arg) in bound() {
            check_arg(Action(self.kernel, Some(name)), binding, arg, device)?;
        }
        for (index, ((name, binding), arg)) in bound().enumerate() {
            let (
                Binding::Output | Binding::Splat | Binding::ArrayMut(_),
                Arg::Window(to) | Arg::Splat(to, ..),
            ) = (binding, arg)
            else {
                continue;
            };
            check_writable(Action(self.kernel, Some(name)), to)?;
            for (_, ((other, kind), arg)) in bound().enumerate().filter(|&(other, _)| other != index) {
                let clash = match arg {
                    // Outputs are never read, so two may share a level.
                    _ if *binding == Binding::Output && *kind == Binding::Output => false,
                    Arg::Window(from) | Arg::Sampled(from, _) | Arg::Splat(from, ..) => from.conflicts(to),
                    Arg::Table(table) if to.info().storage == Storage::Opaque => {
                        table.entries().any(|(_, entry, _)| entry.conflicts(to))
                    }
                    _ => false,
                };
                let (level, resource) = (to.window.first_level, to.info().named());
                require!(
                    !clash,
                    action,
                    "binding",
                    format_args!("{name:?}"),
                    "writes level {level} of {resource}, which {other:?} uses too"
                );
            }
        }
        Ok(())
    }
}

fn check_arg(action: Action<'_>, binding: &Binding, arg: &Arg<'_>, device: &Arc<DeviceInfo>) -> Result<()> {
    if let Arg::Window(source) | Arg::Sampled(source, _) | Arg::Splat(source, ..) = arg {
        source.check_device(action, device)?;
        let linear =
            source.info().storage != Storage::Opaque || matches!(binding, Binding::Sampled | Binding::Output);
        require!(
            linear,
            action,
            "resource",
            source.info().named(),
            "is not a volume, which {binding} must be"
        );
    }
    match (binding, arg) {
        (Binding::Output, Arg::Window(to)) => drop(check_storable(action, to)?),
        (Binding::Sampled, Arg::Sampled(from, sampler)) => {
            check_filtered_at_points(action, &Operand::Texels(*from), sampler)?
        }
        (Binding::Splat, Arg::Splat(to, sampler, _)) => {
            check_differentiable(action, sampler)?;
            check_filtered_at_points(action, &Operand::Texels(*to), sampler)?;
            let format = to.format(action)?;
            require!(format.holds_f32(), action, "format", format, "does not have f32 channels");
        }
        (Binding::Array(item) | Binding::ArrayMut(item), Arg::Window(view)) => {
            let element = view.window.element;
            require!(
                element.bytes() == item.bytes(),
                action,
                "element",
                element,
                "is not the {} bytes of {item}",
                item.bytes()
            );
            let alike = element
                .format()
                .zip(item.is_float())
                .is_none_or(|(format, float)| format.holds_f32() == float);
            require!(
                alike,
                action,
                "format",
                element,
                "does not hold {item}: to take its bits, cast the view to a plain element"
            );
        }
        (_, Arg::Table(table)) => {
            require!(
                Arc::ptr_eq(table.device(), device),
                action,
                "table on",
                &table.device().id,
                "is from another context"
            );
        }
        (_, Arg::Bytes(bytes)) => {
            let count = if let Binding::SmallArray(_, count) = binding { *count } else { 1 };
            let wanted = binding.value_type().map_or(0, |item| item.bytes() * count);
            require!(
                bytes.len() == wanted,
                action,
                "size in bytes",
                bytes.len(),
                "is not the {wanted} of {binding}"
            );
        }
        _ => {}
    }
    Ok(())
}
