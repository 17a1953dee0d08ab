//! From a kernel and its arguments to a driver's launch.
//!
//! Built-in operations and users' kernels go the same way: each argument is added to a [`Launch`], which notes what
//! the kernel must be compiled for and what it must be passed. Once that variant is compiled, nothing here allocates,
//! unless its [parameters](crate::compile::parameters) overflow.

mod arguments;
mod arrays;
mod call;
pub(crate) mod group;
mod splat;
pub(crate) mod table;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrayvec::ArrayVec;
use bytemuck::bytes_of;
use texelle_core::backend::{KernelDesc, Type};
use texelle_core::{Error, Extent, Kernel, KernelType, Result, SamplerDesc};

use crate::compile::source::{CHAIN_IMAGES, SPARES_REGISTERS};
use crate::compile::state::Grid;
use crate::compile::variant::{Declaration, Variant};
use crate::compile::{Compiled, Signature};
use crate::storage::Pointer;
use crate::storage::layout::Located;
use crate::{Driver, Gpu, Mode, Param, Syntax};
use arguments::Argument;
use group::{Group, threads_in};

const BINDINGS: usize = Kernel::MAX_BINDINGS;
const PARAMS: usize = 2 + BINDINGS * (2 + CHAIN_IMAGES as usize);
/// A built-in kernel may have so many macros beside its bindings.
const MACROS: usize = 40;

/// A kernel and its arguments so far. Each method declares a variable or macro of the given name, and gives it its
/// value: no name is looked up, and nothing is validated that core has validated for the operation.
///
/// The first error is kept, and [`run`](Self::run) returns it.
pub(crate) struct Launch<'a, D: Driver> {
    gpu: &'a Gpu<D>,
    kernel: &'a KernelDesc,
    mode: Mode,
    /// Whether the kernel moves 16 bytes at once, and so needs a variant for rows that are aligned to that.
    moves_runs: bool,
    declarations: ArrayVec<Declaration<'a>, { BINDINGS + MACROS }>,
    arguments: ArrayVec<Argument<'a, D>, BINDINGS>,
    /// The bytes of scalars and small arrays.
    values: ArrayVec<u8, { Kernel::MAX_SCALAR_BYTES + Kernel::MAX_SMALL_ARRAY_BYTES }>,
    group: Group,
    states_group: bool,
    error: Option<Error>,
}

impl<'a, D: Driver> Launch<'a, D> {
    /// Starts a launch. Only the kernel's name and source count here, not the bindings that it was built with.
    #[inline]
    pub fn new(gpu: &'a Gpu<D>, kernel: &'a KernelDesc, mode: Mode) -> Self {
        Self {
            gpu,
            kernel,
            mode,
            moves_runs: kernel.moves_runs,
            declarations: ArrayVec::new(),
            arguments: ArrayVec::new(),
            values: ArrayVec::new(),
            group: Group::Any { width: 16 },
            states_group: false,
            error: None,
        }
    }

    /// `#define name value`, for a `bool` or any integer that fits an `int`. Each value compiles a variant.
    pub fn define(&mut self, name: &'a str, value: impl TryInto<i32>) -> &mut Self {
        let value = value.try_into().unwrap_or_else(|_| unreachable!("the macro {name} is no int"));
        self.declare(name, Variant::Constant(i32::TYPE, value as u32))
    }

    /// `#define name text`, such as the name of a type. Each text compiles a variant.
    pub fn define_as(&mut self, name: &'a str, text: &'static str) -> &mut Self {
        self.declare(name, Variant::Macro(text))
    }

    /// A number, vector, matrix, or struct from [`kernel_struct!`](texelle_core::kernel_struct).
    pub fn scalar<T: KernelType>(&mut self, name: &'a str, value: T) -> &mut Self {
        self.scalar_bytes(name, T::TYPE, bytes_of(&value))
    }

    /// Up to 2 KiB of values in constant memory, for `tx_get`. Each length compiles a variant.
    pub fn small_array<T: KernelType>(&mut self, name: &'a str, values: &[T]) -> &mut Self {
        self.small_array_bytes(name, T::TYPE, values.len(), bytemuck::cast_slice(values))
    }

    /// A source for `tx_sample` and `tx_load`. The macros of `source.h` reach the first that is given.
    pub fn sampled(&mut self, name: &'a str, from: Located<'a, D>, sampler: &SamplerDesc) -> &mut Self {
        let (variant, hardware) = Variant::source(self.gpu.capabilities(), &from, sampler);
        let variant = if self.moves_runs { variant } else { variant.without_runs() };
        self.push(name, variant, Argument::texels(self.gpu, from, Some(sampler), &variant, hardware))
    }

    /// A source for `tx_load` alone.
    pub fn loaded(&mut self, name: &'a str, from: Located<'a, D>) -> &mut Self {
        self.sampled(name, from, &SamplerDesc::nearest().exact())
    }

    /// A target for `tx_store`.
    pub fn output(&mut self, name: &'a str, to: Located<'a, D>) -> &mut Self {
        let variant = Variant::output(self.gpu.capabilities(), &to);
        let variant = if self.moves_runs { variant } else { variant.without_runs() };
        self.push(name, variant, Argument::texels(self.gpu, to, None, &variant, None))
    }

    /// A box in a buffer for `tx_get`, which reads zero outside it.
    pub fn array<T: KernelType>(&mut self, name: &'a str, view: Located<'a, D>) -> &mut Self {
        self.numbers(name, Variant::Array { item: T::TYPE, written: false }, view, None)
    }

    /// As [`array`](Self::array), for `tx_set` and `tx_atomic_add` too.
    pub fn array_mut<T: KernelType>(&mut self, name: &'a str, view: Located<'a, D>) -> &mut Self {
        self.numbers(name, Variant::Array { item: T::TYPE, written: true }, view, None)
    }

    /// `TX_GLOBAL const T* name`, with no bounds: the kernel must stay inside. Anything but a number lies in
    /// memory as a `tx_packed_T`, which `tx_unpack_T` reads.
    pub fn pointer<T: KernelType>(&mut self, name: &'a str, at: Pointer<'a, D>) -> &mut Self {
        self.push_pointer(name, T::TYPE, at, false)
    }

    /// As [`pointer`](Self::pointer), to write through too.
    pub fn pointer_mut<T: KernelType>(&mut self, name: &'a str, at: Pointer<'a, D>) -> &mut Self {
        self.push_pointer(name, T::TYPE, at, true)
    }

    /// Says that the kernel needs the wide loads of later sources, though its text has no `tx_load_run`.
    pub fn with_wide_loads(&mut self) -> &mut Self {
        self.moves_runs = true;
        self
    }

    /// Says about how many turns a thread's loops make at most, for a kernel in which that has no small bound. It is
    /// refused on a device that would end them early.
    pub fn loop_turns(&mut self, turns: u64) -> &mut Self {
        if self.gpu.capabilities().short_loops && turns > u16::MAX.into() {
            let launch = format_args!("launch kernel {:?}", self.kernel.name);
            let reason =
                format_args!("its loops take up to {turns} turns, and this driver ends them after 65,535");
            self.error.get_or_insert(Error::unsupported(launch, reason));
        }
        self
    }

    /// Sets the shape of a group, for a kernel that depends on it. See [`try_run`](Self::try_run).
    pub fn group(&mut self, group: [u32; 3]) -> &mut Self {
        self.group = Group::Exact(group);
        self
    }

    /// Sets the quickest shape of a group, for a kernel that works with any. It shrinks to what the device allows.
    pub fn prefer_group(&mut self, group: [u32; 3]) -> &mut Self {
        self.group = Group::Preferred(group);
        self
    }

    /// On CUDA, holds a thread to the registers that let 1,024 share a processor, to hide their waits for memory.
    pub fn spare_registers(&mut self) -> &mut Self {
        self.define(SPARES_REGISTERS, true)
    }

    /// Tells NVIDIA's OpenCL the shape of the groups. That makes some kernels quicker, but each shape is a variant.
    pub fn state_group(&mut self) -> &mut Self {
        let device = self.gpu.capabilities();
        self.states_group = device.takes_ptx && device.syntax == Syntax::OpenCl;
        self
    }

    /// Asks for groups that are so wide where the work is. Without this, they are 16 threads wide.
    pub fn prefer_width(&mut self, width: u32) -> &mut Self {
        self.group = Group::Any { width };
        self
    }

    /// Queues a thread for each position of a box, or only compiles if the operation is being prepared.
    ///
    /// This is no `unsafe fn`, though a kernel is C: the built-in ones reach device memory through `tx_` functions,
    /// or at positions that they have kept inside, and meet their barriers with whole groups.
    pub fn run(&mut self, threads: [u32; 3]) -> Result<()> {
        let (compiled, group) = self.compile(threads)?;
        let most = compiled.max_group;
        if threads_in(group) > most {
            let launch = format_args!("launch kernel {:?}", self.kernel.name);
            let limit = format_args!("is over the {most} threads that this device allows for this kernel");
            return Err(Error::invalid(launch, "group", Extent::new(group, 3), limit));
        }
        self.submit(&compiled, threads, group)
    }

    /// As [`run`](Self::run), but returns `false` and queues nothing if the device does not allow this kernel its
    /// [`group`](Self::group). The caller then takes smaller groups, or another route.
    pub fn try_run(&mut self, threads: [u32; 3]) -> Result<bool> {
        if threads_in(self.group.shape(self.gpu.capabilities(), threads)) > self.gpu.capabilities().max_group
        {
            return Ok(false);
        }
        let (compiled, group) = self.compile(threads)?;
        if threads_in(group) > compiled.max_group {
            return Ok(false);
        }
        self.submit(&compiled, threads, group).map(|()| true)
    }

    fn declare(&mut self, name: &'a str, variant: Variant) -> &mut Self {
        self.declarations.push(Declaration { name: Cow::Borrowed(name), variant });
        self
    }

    fn push(&mut self, name: &'a str, variant: Variant, argument: Result<Argument<'a, D>>) -> &mut Self {
        match argument {
            Ok(argument) => self.arguments.push(argument),
            Err(error) => _ = self.error.get_or_insert(error),
        }
        self.declare(name, variant)
    }

    fn keep_value(&mut self, bytes: &[u8]) -> Range<usize> {
        let start = self.values.len();
        self.values
            .try_extend_from_slice(bytes)
            .unwrap_or_else(|_| unreachable!("values are over their limit"));
        start..self.values.len()
    }

    fn scalar_bytes(&mut self, name: &'a str, value: Type, bytes: &[u8]) -> &mut Self {
        let range = self.keep_value(bytes);
        self.push(name, Variant::Scalar(value), Ok(Argument::Scalar(range)))
    }

    fn small_array_bytes(&mut self, name: &'a str, item: Type, count: usize, bytes: &[u8]) -> &mut Self {
        let range = self.keep_value(bytes);
        self.push(name, Variant::SmallArray(item, count), Ok(Argument::SmallArray(range)))
    }

    fn push_pointer(&mut self, name: &'a str, item: Type, at: Pointer<'a, D>, written: bool) -> &mut Self {
        let aligned = self.check_alignment(name, at.offset, item.alignment());
        self.push(
            name,
            Variant::Pointer { item, written },
            aligned.map(|()| Argument::Pointer { at, written }),
        )
    }

    /// An array or a splat target.
    fn numbers(
        &mut self,
        name: &'a str,
        variant: Variant,
        view: Located<'a, D>,
        sampler: Option<&SamplerDesc>,
    ) -> &mut Self {
        let needed =
            if let Variant::Array { item, .. } = variant { item.alignment() } else { size_of::<f32>() };
        let aligned = self.check_alignment(name, view.row_address_bits(), needed);
        self.push(
            name,
            variant,
            aligned.and_then(|()| Argument::texels(self.gpu, view, sampler, &variant, None)),
        )
    }

    /// A GPU cannot read a number at just any address, and only the backend knows where adopted memory starts.
    fn check_alignment(&self, name: &str, address_bits: u64, needed: usize) -> Result<()> {
        let alignment = 1usize << (address_bits | 16).trailing_zeros();
        if alignment < needed {
            let bind = format_args!("bind {name:?} of kernel {:?}", self.kernel.name);
            let limit = format_args!("is under the {needed} bytes of its numbers");
            return Err(Error::invalid(bind, "alignment of rows", alignment, limit));
        }
        Ok(())
    }

    fn signature(&self, group: [u32; 3]) -> Result<Signature<'_>> {
        let signature = Signature::new(self.kernel, &self.declarations, group);
        self.error
            .clone()
            .map_or(Ok(if self.states_group { signature.stating(group) } else { signature }), Err)
    }

    /// The program and its group, which has shrunk to the program's limit unless it is exact.
    fn compile(&self, threads: [u32; 3]) -> Result<(Arc<Compiled<D>>, [u32; 3])> {
        let mut group = self.group.shape(self.gpu.capabilities(), threads);
        loop {
            let compiled = self.gpu.program(&self.signature(group)?)?;
            if threads_in(group) <= compiled.max_group || matches!(self.group, Group::Exact(_)) {
                return Ok((compiled, group));
            }
            group = group::shrunk(group, compiled.max_group);
        }
    }

    fn submit(&self, compiled: &Compiled<D>, extent: [u32; 3], group: [u32; 3]) -> Result<()> {
        if self.mode == Mode::Prepare {
            return Ok(());
        }
        let reads: ArrayVec<_, { 2 * BINDINGS }> = self.arguments.iter().flat_map(Argument::reads).collect();
        let writes: ArrayVec<_, BINDINGS> = self.arguments.iter().filter_map(Argument::writes).collect();
        self.gpu.submit(&reads, &writes, |driver, queue| {
            for (first_group, groups) in group::grid_parts(extent, group) {
                let grid = Grid { extent, first_group };
                let block;
                let mut params = ArrayVec::<Param<'_, D>, PARAMS>::new();
                params.push(Param::Buffer(&self.gpu.context().srgb));
                for argument in &self.arguments {
                    argument.push_params(driver.capabilities(), &self.values, &mut params);
                }
                if compiled.overflow {
                    block = arguments::take_values(&mut params);
                    params.push(Param::Constants(&block));
                }
                params.insert(0, Param::Bytes(bytes_of(&grid)));
                // SAFETY: the parameters are in the order of their declarations. The source is a built-in kernel's,
                // or the user has vouched for it.
                unsafe { driver.launch(queue, &compiled.program, &params, groups, group)? };
            }
            Ok(())
        })
    }
}
