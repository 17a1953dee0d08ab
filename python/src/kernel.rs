//! Users' kernels, whose bindings' types are known only at run time.

use std::{ptr, slice};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use texelle::backend::Frame;
use texelle::bytemuck::try_pod_read_unaligned;
use texelle::{
    AnyDevice, Device, Element, Error, Kernel, KernelBuilder, KernelType, Launch, PitchedVolume, Result,
    SamplerDesc, Source, Target, ViewMut, VolumeDesc,
};

use crate::descriptions::{Framing, Sampler, Texel, extent, x_first};
use crate::device::Queue;
use crate::errors::detached;
use crate::texture::Texels;

/// Calls a generic function with the Rust type that the dialect has this name for.
macro_rules! with_type {
    ($name:expr, $function:ident $arguments:tt) => {
        with_type!($name, $function $arguments:
            "char" i8, "uchar" u8, "short" i16, "ushort" u16, "int" i32, "uint" u32, "tx_i64" i64, "tx_u64" u64,
            "float" f32, "double" f64, "float2" [f32; 2], "float3" [f32; 3], "float4" [f32; 4],
            "int2" [i32; 2], "int3" [i32; 3], "int4" [i32; 4], "uint2" [u32; 2], "uint3" [u32; 3], "uint4" [u32; 4],
            "float2x2" [[f32; 2]; 2], "float2x3" [[f32; 3]; 2], "float3x3" [[f32; 3]; 3],
            "float3x4" [[f32; 4]; 3], "float4x4" [[f32; 4]; 4]
        )
    };
    ($name:expr, $function:ident $arguments:tt: $($known:literal $type:ty),*) => {
        match $name {
            $($known => $function::<$type> $arguments,)*
            other => Err(Error::invalid("declare a binding", "type", other, "is not one of the dialect's")),
        }
    };
}

/// A binding: its name, the builder's method that declares it, and the type of its values if it has one.
#[derive(FromPyObject)]
struct Declared(String, String, String);

impl Declared {
    fn declare(&self, builder: KernelBuilder) -> Result<KernelBuilder> {
        fn typed<T: KernelType>(builder: KernelBuilder, name: &str, kind: &str) -> Result<KernelBuilder> {
            Ok(match kind {
                "array" => builder.array::<T>(name),
                "array_mut" => builder.array_mut::<T>(name),
                "constant" => builder.constant::<T>(name),
                _ => builder.scalar::<T>(name),
            })
        }
        let Self(name, kind, values) = self;
        match kind.as_str() {
            "sampled" => Ok(builder.sampled(name)),
            "output" => Ok(builder.output(name)),
            "splat" => Ok(builder.splat(name)),
            _ => with_type!(values.as_str(), typed(builder, name, kind)),
        }
    }

    fn bind_value<'a>(&self, launch: Launch<'a, AnyDevice>, bytes: &[u8]) -> Result<Launch<'a, AnyDevice>> {
        fn typed<'a, T: KernelType>(
            launch: Launch<'a, AnyDevice>,
            Declared(name, kind, values): &Declared,
            bytes: &[u8],
        ) -> Result<Launch<'a, AnyDevice>> {
            let value = try_pod_read_unaligned::<T>(bytes)
                .map_err(|_| Error::invalid("bind", "value of", name, format_args!("is not one {values}")))?;
            Ok(if kind == "constant" { launch.constant(name, value) } else { launch.scalar(name, value) })
        }
        with_type!(self.2.as_str(), typed(launch, self, bytes))
    }

    fn writes(&self) -> bool {
        matches!(self.1.as_str(), "output" | "splat" | "array_mut")
    }

    fn bind_source<'a>(
        &self,
        launch: Launch<'a, AnyDevice>,
        source: Source<'a>,
        sampler: &SamplerDesc,
    ) -> Launch<'a, AnyDevice> {
        if self.1 == "array" {
            launch.array(&self.0, source)
        } else {
            launch.sampled(&self.0, source, sampler)
        }
    }

    fn bind_target<'a>(
        &self,
        launch: Launch<'a, AnyDevice>,
        target: Target<'a>,
        sampler: &SamplerDesc,
    ) -> Launch<'a, AnyDevice> {
        match self.1.as_str() {
            "array_mut" => launch.array_mut(&self.0, target),
            "splat" => launch.splat(&self.0, target, sampler),
            _ => launch.output(&self.0, target),
        }
    }
}

/// An array without gaps: its address, its shape, the bytes of an element, and the format if that is a texel.
#[derive(FromPyObject)]
struct Packed(u64, Vec<u32>, u32, Option<Texel>);

#[derive(FromPyObject)]
enum Value {
    Texels(Py<Texels>),
    Array(Packed),
    Bytes(PyBackedBytes),
}

/// What a binding is given.
#[derive(FromPyObject)]
struct Argument(Value, Option<Framing>, Py<Sampler>);

/// A kernel.
#[pyclass(frozen, module = "texelle._native")]
pub struct Program {
    kernel: Kernel,
    bindings: Vec<Declared>,
}

#[pymethods]
impl Program {
    #[new]
    fn new(
        py: Python<'_>,
        name: &str,
        bindings: Vec<Declared>,
        helpers: &str,
        body: &str,
        group: Option<Vec<u32>>,
    ) -> PyResult<Self> {
        let kernel = detached(py, || {
            let builder = Kernel::builder(name).helpers(helpers).body(body);
            let builder = group.iter().fold(builder, |builder, group| builder.group(x_first(group, 1)));
            bindings.iter().try_fold(builder, |builder, binding| binding.declare(builder))?.build()
        })?;
        Ok(Self { kernel, bindings })
    }

    /// Runs a thread for each index of `shape`, with an argument for each binding, in their order.
    fn launch(
        &self,
        py: Python<'_>,
        queue: &Queue,
        shape: Vec<u32>,
        arguments: Vec<Argument>,
    ) -> PyResult<()> {
        detached(py, || {
            let samplers: Vec<_> = arguments.iter().map(|argument| argument.2.get().desc).collect();
            let frame = |(argument, sampler): (&Argument, _)| Some(argument.1.as_ref()?.frame(sampler));
            let frames: Vec<Option<Frame>> = arguments.iter().zip(&samplers).map(frame).collect();
            let arrays =
                self.bindings.iter().zip(&arguments).filter_map(|(binding, argument)| match &argument.0 {
                    Value::Array(array) => Some((array, binding.writes())),
                    _ => None,
                });
            with_volumes(queue, &arrays.collect::<Vec<_>>(), Vec::new(), &|views| {
                let (mut launch, mut views) = (queue.device.launch(&self.kernel), views.into_iter());
                for (index, (binding, argument)) in self.bindings.iter().zip(&arguments).enumerate() {
                    let (sampler, frame) = (&samplers[index], frames[index].as_ref());
                    launch = match &argument.0 {
                        Value::Bytes(bytes) => binding.bind_value(launch, bytes)?,
                        Value::Texels(texels) if binding.writes() => {
                            binding.bind_target(launch, texels.get().target(), sampler)
                        }
                        Value::Texels(texels) => {
                            binding.bind_source(launch, texels.get().source(frame), sampler)
                        }
                        Value::Array(_) => match views.next().map(Target::from) {
                            Some(target) if binding.writes() => binding.bind_target(launch, target, sampler),
                            Some(target) => binding.bind_source(launch, *target, sampler),
                            None => launch,
                        },
                    };
                }
                // SAFETY: the source is the user's, who vouches for it as `Kernel`'s docstring asks.
                unsafe { launch.run(extent(&shape)) }
            })
        })
    }
}

/// Calls `launch` with `views`, and then one of each array. The host's are uploaded, and downloaded if they are written.
fn with_volumes(
    queue: &Queue,
    arrays: &[(&Packed, bool)],
    views: Vec<ViewMut<'_>>,
    launch: &dyn Fn(Vec<ViewMut<'_>>) -> Result<()>,
) -> Result<()> {
    let [(Packed(address, shape, bytes, texel), written), rest @ ..] = arrays else { return launch(views) };
    let element =
        texel.as_ref().map_or(Ok(Element::Plain(*bytes)), |texel| texel.format().map(Element::from))?;
    let layout = VolumeDesc::new(extent(shape), element).tight();
    let scope = |view: ViewMut<'_>| {
        let mut views: Vec<ViewMut<'_>> = views;
        views.push(view);
        with_volumes(queue, rest, views, launch)
    };
    if let (AnyDevice::Cuda(device), true) = (&queue.device, queue.on_stream) {
        // SAFETY: the array's library keeps it for the work of this stream.
        return unsafe { device.with_pointer(*address, &layout, scope) };
    }
    let mut volume = queue.device.volume_with(&layout)?;
    let start = ptr::with_exposed_provenance_mut::<u8>(*address as usize);
    let length = layout.extent.count() as usize * element.bytes();
    // SAFETY: the package keeps the array for the call.
    volume.write(unsafe { slice::from_raw_parts(start, length) })?;
    scope(volume.view_mut())?;
    // SAFETY: as above, and it has checked that this one can be written.
    if *written { volume.read(unsafe { slice::from_raw_parts_mut(start, length) }) } else { Ok(()) }
}
