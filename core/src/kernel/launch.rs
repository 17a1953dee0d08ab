//! Binding a kernel's arguments by name.

use std::mem::ManuallyDrop;
use std::ops::Range;

use arrayvec::ArrayVec;

use super::call::{Action, Arg, Call};
use super::{Binding, Kernel, KernelDesc, KernelType, Splat};
use crate::error::require;
use crate::{Device, Error, Extent, Result, Sampler, SamplerDesc, Source, Table, Target};

#[derive(Clone)]
enum Slot<'a> {
    Unbound,
    Bound(Arg<'a>),
    /// A range of [`Launch::values`].
    Value(Range<usize>),
    /// A sampler is copied, because a second call of `Sampler::desc` need not agree with the first.
    Sampled(Source<'a>, SamplerDesc),
    Splat(Source<'a>, SamplerDesc, Option<f32>),
}

/// A kernel with its arguments, from [`Device::launch`]. Binding allocates nothing.
///
/// A binding that is unknown, doubled, mistyped or missing is reported when the launch is used.
#[must_use = "a launch does nothing until it is run"]
pub struct Launch<'a, D> {
    device: &'a D,
    kernel: &'a KernelDesc,
    /// Slots own nothing. Without a destructor, a launch's borrows end at its last use and not with its scope.
    slots: ManuallyDrop<ArrayVec<Slot<'a>, { Kernel::MAX_BINDINGS }>>,
    values: ArrayVec<u8, { Kernel::MAX_SCALAR_BYTES }>,
    group: Option<[u32; 3]>,
    error: Option<Box<Error>>,
}

impl<'a, D: Device> Launch<'a, D> {
    #[inline]
    pub(crate) fn new(device: &'a D, kernel: &'a Kernel) -> Self {
        let kernel = kernel.desc();
        let slots = ManuallyDrop::new(kernel.bindings.iter().map(|_| Slot::Unbound).collect());
        Self { device, kernel, slots, values: ArrayVec::new(), group: kernel.group, error: None }
    }

    /// Returns the index of a binding, if it is declared as `given` and not yet bound.
    fn find(&self, name: &str, given: Binding) -> Result<usize> {
        let (action, quoted) = (Action(self.kernel, None), format_args!("{name:?}"));
        let Some(index) = self.kernel.bindings.iter().position(|(declared, _)| declared == name) else {
            let known: Vec<_> = self.kernel.bindings.iter().map(|(name, _)| name).collect();
            return Err(Error::invalid(
                action,
                "binding",
                quoted,
                format_args!("is unknown; the kernel has {known:?}"),
            ));
        };
        let declared = self.kernel.bindings[index].1;
        require!(declared == given, action, "binding", quoted, "is {declared}, but was given {given}");
        require!(matches!(self.slots[index], Slot::Unbound), action, "binding", quoted, "is given twice");
        Ok(index)
    }

    #[inline]
    fn bind(mut self, name: &str, given: Binding, slot: impl FnOnce(&mut Self) -> Slot<'a>) -> Self {
        match self.find(name, given) {
            Ok(index) => self.slots[index] = slot(&mut self),
            Err(error) => drop(self.error.get_or_insert(Box::new(error))),
        }
        self
    }

    #[inline]
    fn bind_value(self, name: &str, given: Binding, bytes: &[u8]) -> Self {
        self.bind(name, given, |launch| {
            let start = launch.values.len();
            // A `KernelType` that lies about its size may not fit; `check` then finds the wrong length.
            launch.values.try_extend_from_slice(bytes).ok();
            Slot::Value(start..launch.values.len())
        })
    }

    /// Binds a texture, mip chain, spline or view, with its sampler.
    #[inline]
    pub fn sampled(self, name: &str, source: impl Into<Source<'a>>, sampler: &impl Sampler) -> Self {
        self.bind(name, Binding::Sampled, |_| Slot::Sampled(source.into(), *sampler.desc()))
    }

    /// Binds a texture, level or view to store to.
    #[inline]
    pub fn output(self, name: &str, target: impl Into<Target<'a>>) -> Self {
        self.bind(name, Binding::Output, |_| Slot::Bound(Arg::Window(target.into().first_level())))
    }

    /// Binds a volume or view of `f32` texels to splat into, or a [`Splat`], with the sampler whose adjoint it takes.
    #[inline]
    pub fn splat(self, name: &str, target: impl Into<Splat<'a>>, sampler: &impl Sampler) -> Self {
        let Splat { target, bound } = target.into();
        self.bind(name, Binding::Splat, |_| Slot::Splat(target, *sampler.desc(), bound))
    }

    /// Binds a table.
    #[inline]
    pub fn table(self, name: &str, table: &'a Table) -> Self {
        self.bind(name, Binding::Table, |_| Slot::Bound(Arg::Table(table)))
    }

    /// Returns how `name` is declared, if that is of the wanted kind. Otherwise it returns `otherwise`, which
    /// `find` then reports as a mismatch.
    fn declared(&self, name: &str, is_kind: fn(&Binding) -> bool, otherwise: Binding) -> Binding {
        let found =
            self.kernel.bindings.iter().find(|(declared, binding)| declared == name && is_kind(binding));
        found.map_or(otherwise, |&(_, binding)| binding)
    }

    /// Binds a volume or view to read. Its elements have the declared type's size, and if they are texels,
    /// they are `f32`s exactly when the type's numbers are.
    #[inline]
    pub fn array(self, name: &str, view: impl Into<Source<'a>>) -> Self {
        let given = self.declared(name, |b| matches!(b, Binding::Array(_)), Binding::Array(UNKNOWN_ITEM));
        self.bind(name, given, |_| Slot::Bound(Arg::Window(view.into())))
    }

    /// As [`array`](Self::array), to read and write.
    #[inline]
    pub fn array_mut(self, name: &str, view: impl Into<Target<'a>>) -> Self {
        let given =
            self.declared(name, |b| matches!(b, Binding::ArrayMut(_)), Binding::ArrayMut(UNKNOWN_ITEM));
        self.bind(name, given, |_| Slot::Bound(Arg::Window(view.into().0)))
    }

    /// Binds as many values as the small array was declared with.
    #[inline]
    pub fn small_array<T: KernelType>(self, name: &str, values: &'a [T]) -> Self {
        let bytes = bytemuck::try_cast_slice(values).unwrap_or_default();
        self.bind(name, Binding::SmallArray(T::TYPE, values.len()), |_| Slot::Bound(Arg::Bytes(bytes)))
    }

    /// Binds a value of the declared type. Write literals with their type: `0.5f32`.
    #[inline]
    pub fn scalar<T: KernelType>(self, name: &str, value: T) -> Self {
        self.bind_value(name, Binding::Scalar(T::TYPE), bytemuck::bytes_of(&value))
    }

    /// Binds a compile-time constant of the declared type.
    #[inline]
    pub fn constant<T: KernelType>(self, name: &str, value: T) -> Self {
        self.bind_value(name, Binding::Constant(T::TYPE), bytemuck::bytes_of(&value))
    }

    /// Sets the shape of a group of threads, for this launch alone.
    #[inline]
    pub fn group(mut self, group: [u32; 3]) -> Self {
        self.group = Some(group);
        self
    }

    /// Queues one thread for each position of `extent`. A launch can be run more than once. It blocks only to
    /// compile, the first time that the kernel meets these shapes, formats, filters and constants.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if a binding is missing or does not fit, or if what one binding writes is used
    /// by another; [`Error::Compile`] if the source is wrong; [`Error::Unsupported`] on the CPU backend.
    ///
    /// # Safety
    ///
    /// The kernel's source is C. It must stay within its own arrays and local memory, reach each barrier
    /// with all threads of a group, and end. The `tx_` functions are safe with any arguments.
    pub unsafe fn run(&self, extent: Extent) -> Result<()> {
        // SAFETY: the call is valid, and the caller vouches for the source.
        self.with_call(extent, |call| unsafe { self.device.backend().launch(call) })
    }

    /// Compiles what [`run`](Self::run) would run, and runs nothing. It blocks for the compiler, and fails as `run`
    /// does.
    pub fn prepare(&self, extent: Extent) -> Result<()> {
        // SAFETY: the call is valid.
        self.with_call(extent, |call| unsafe { self.device.backend().compile(call) })
    }

    /// Returns the whole source that the device's compiler would be given. It checks the bindings as
    /// [`run`](Self::run) does.
    pub fn source(&self, extent: Extent) -> Result<String> {
        // SAFETY: the call is valid.
        self.with_call(extent, |call| unsafe { self.device.backend().source(call) })
    }

    /// Checks the arguments, and hands them to `then` as a backend would get them.
    #[doc(hidden)]
    pub fn with_call<R>(&self, extent: Extent, then: impl FnOnce(&Call<'_>) -> Result<R>) -> Result<R> {
        if let Some(error) = &self.error {
            return Err(Error::clone(error));
        }
        let action = Action(self.kernel, None);
        let mut args = ArrayVec::<Arg<'_>, { Kernel::MAX_BINDINGS }>::new();
        for (slot, (name, _)) in self.slots.iter().zip(&self.kernel.bindings) {
            args.push(match slot {
                Slot::Unbound => {
                    return Err(Error::invalid(action, "binding", format_args!("{name:?}"), "is missing"));
                }
                Slot::Bound(arg) => *arg,
                Slot::Value(range) => Arg::Bytes(&self.values[range.clone()]),
                Slot::Sampled(source, sampler) => Arg::Sampled(*source, sampler),
                Slot::Splat(target, sampler, bound) => Arg::Splat(*target, sampler, *bound),
            });
        }
        let call = Call { kernel: self.kernel, args: &args, extent, group: self.group };
        call.check(self.device.info())?;
        then(&call)
    }
}

/// The item type that an error shows when an array is given for a binding of another kind.
const UNKNOWN_ITEM: super::Type = super::Type::Number("elements", 0);
