//! The calls that `texelle-common` makes.

use std::ffi::{CString, c_void};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use arrayvec::ArrayVec;
use cudarc::driver::CudaStream;
use cudarc::driver::sys::{CUevent, CUfunction, CUmodule};
use texelle_common::{Access, Capabilities, Driver, ImageDesc, Param, Place};
use texelle_core::backend::HostMemory;
use texelle_core::{Element, Kernel, Result};

use crate::api::{NOT_READY, call};
use crate::compiler::Compiler;
use crate::context::{Context, Foreign, Owned};
use crate::image::{Backing, Image};
use crate::memory::{self, Pinned};

pub(crate) struct Cuda {
    pub context: Arc<Context>,
    pub capabilities: Capabilities,
    /// The error says which NVRTC to install.
    pub compiler: Result<Compiler>,
    /// Whether the GPU reads ordinary host memory in place, so that no copy from it is staged.
    pub reads_pageable_memory: bool,
    pub kept_images: crate::interop::KeptImages,
}

pub(crate) struct Program {
    function: Owned<CUfunction>,
    _module: Owned<CUmodule>,
    binary: parking_lot::Mutex<Option<Vec<u8>>>,
}

impl Driver for Cuda {
    type Buffer = Owned<u64>;
    type Image = Image;
    type Queue = Foreign<Arc<CudaStream>>;
    type Event = Owned<CUevent>;
    type Program = Program;

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn free_memory(&self) -> Result<Option<u64>> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are to locals.
        self.context.enter(|api| unsafe { call!(api, cuMemGetInfo_v2(&mut free, &mut total)) })?;
        Ok(Some(free as u64))
    }

    fn buffer(&self, bytes: u64) -> Result<Owned<u64>> {
        // SAFETY: the pointer is to a local.
        self.context.own(
            |api, raw| unsafe { call!(api, cuMemAlloc_v2(raw, bytes as usize)) },
            self.context.api.cuMemFree_v2,
        )
    }

    fn image(&self, desc: &ImageDesc) -> Result<Image> {
        Image::allocate(&self.context, desc)
    }

    unsafe fn image_on_buffer(
        &self,
        buffer: &Owned<u64>,
        offset: u64,
        row_pitch: u64,
        desc: &ImageDesc,
    ) -> Result<Image> {
        if buffer.destroy.is_none() {
            return self.kept_images.get(&self.context, buffer.raw + offset, row_pitch, desc);
        }
        Ok(Image::new(*desc, Backing::Pitched(buffer.raw + offset, row_pitch)))
    }

    fn object(&self, image: &Image, levels: Range<u32>, access: Access) -> Result<u64> {
        image.object(&self.context, levels, access)
    }

    fn pinned(&self, bytes: usize) -> Result<Box<dyn HostMemory>> {
        Ok(Box::new(Pinned::new(&self.context, bytes)?))
    }

    fn compile(&self, kernel: &str, entry: &str, source: &str) -> Result<Program> {
        let binary = self.compiler.clone()?.compile(kernel, source)?;
        // SAFETY: NVRTC has just made it for this device.
        let program = unsafe { self.load(entry, &binary)? };
        Ok(Program { binary: Some(binary).into(), ..program })
    }

    fn binary(&self, program: &Program) -> Option<Vec<u8>> {
        program.binary.lock().take()
    }

    unsafe fn load(&self, entry: &str, binary: &[u8]) -> Result<Program> {
        let (context, entry) = (&self.context, CString::new(entry).unwrap_or_default());
        // SAFETY: the caller vouches for the binary.
        let module = context.own(
            |api, raw| unsafe { call!(api, cuModuleLoadData(raw, binary.as_ptr().cast())) },
            context.api.cuModuleUnload,
        )?;
        let mut raw = std::ptr::null_mut();
        context
            // SAFETY: the module is loaded, and the name is a C string.
            .enter(|api| unsafe { call!(api, cuModuleGetFunction(&mut raw, module.raw, entry.as_ptr())) })?;
        Ok(Program {
            function: Owned { raw, destroy: None, context: context.clone() },
            _module: module,
            binary: None.into(),
        })
    }

    fn max_group(&self, program: &Program) -> Result<u32> {
        const MAX_THREADS_PER_BLOCK: i32 = 0;
        let (function, mut threads) = (program.function.raw, 0);
        // SAFETY: the function's module is loaded, and the pointer is to a local.
        self.context.enter(|api| unsafe {
            call!(api, cuFuncGetAttribute(&mut threads, MAX_THREADS_PER_BLOCK, function))
        })?;
        Ok(threads as u32)
    }

    fn queue(&self) -> Result<Self::Queue> {
        let cudarc = &self.context.cudarc;
        // cudarc keeps the error of a drop for its next call. That is not this call's, and may be its owner's.
        let kept = cudarc.check_err();
        let stream = Foreign::new(self.context.api, "cuStreamCreate", || cudarc.new_stream());
        cudarc.record_err(kept);
        stream
    }

    unsafe fn launch(
        &self,
        queue: &Self::Queue,
        program: &Program,
        params: &[Param<'_, Self>],
        groups: [u32; 3],
        group: [u32; 3],
    ) -> Result<()> {
        let pointer = |param: &Param<'_, Self>| match *param {
            Param::Bytes(bytes) | Param::Constants(bytes) => bytes.as_ptr().cast(),
            Param::Buffer(buffer) => (&raw const buffer.raw).cast(),
            Param::Image(..) | Param::Sampler(_) => unreachable!("CUDA reaches images through objects"),
        };
        let pointers: ArrayVec<*const c_void, { 2 + 3 * Kernel::MAX_BINDINGS }> =
            params.iter().map(pointer).collect();
        let ([x, y, z], [i, j, k], function) = (groups, group, program.function.raw);
        // SAFETY: the caller vouches for the parameters, which the driver copies before it returns.
        self.context.enter(|api| unsafe {
            call!(
                api,
                cuLaunchKernel(
                    function,
                    x,
                    y,
                    z,
                    i,
                    j,
                    k,
                    0,
                    queue.cu_stream(),
                    pointers.as_ptr(),
                    std::ptr::null()
                )
            )
        })
    }

    unsafe fn copy(
        &self,
        queue: &Self::Queue,
        from: Place<'_, Self>,
        to: Place<'_, Self>,
        size: [u32; 3],
        element: Element,
    ) -> Result<()> {
        // SAFETY: the two functions have one contract.
        self.context.enter(|api| unsafe { memory::copy(api, queue.cu_stream(), from, to, size, element) })
    }

    fn stages_uploads(&self, from: &[u8]) -> bool {
        !self.reads_pageable_memory && memory::is_pageable(self.context.api, from)
    }

    unsafe fn zero(&self, queue: &Self::Queue, buffer: &Owned<u64>, bytes: u64) -> Result<()> {
        // SAFETY: the caller vouches for the length.
        self.context.enter(|api| unsafe {
            call!(api, cuMemsetD8Async(buffer.raw, 0, bytes as usize, queue.cu_stream()))
        })
    }

    fn record(&self, queue: &Self::Queue) -> Result<Self::Event> {
        // SAFETY: the pointer is to a local.
        let event = self.context.own(
            |api, raw| unsafe { call!(api, cuEventCreate(raw, 0)) },
            self.context.api.cuEventDestroy_v2,
        )?;
        // SAFETY: both handles are alive.
        self.context.enter(|api| unsafe { call!(api, cuEventRecord(event.raw, queue.cu_stream())) })?;
        Ok(event)
    }

    fn wait_for(&self, queue: &Self::Queue, event: &Self::Event) -> Result<()> {
        // SAFETY: both handles are alive, and the driver keeps what it needs of the event.
        self.context.enter(|api| unsafe { call!(api, cuStreamWaitEvent(queue.cu_stream(), event.raw, 0)) })
    }

    fn is_capturing(&self, queue: &Self::Queue) -> Result<bool> {
        let (stream, mut status) = (queue.cu_stream(), 0);
        // SAFETY: the stream is alive.
        self.context.enter(|api| unsafe { call!(api, cuStreamIsCapturing(stream, &mut status)) })?;
        Ok(status != 0)
    }

    fn finish(&self, queue: &Self::Queue) -> Result<()> {
        // SAFETY: the stream is alive.
        self.context.enter(|api| unsafe { call!(api, cuStreamSynchronize(queue.cu_stream())) })
    }

    fn wait(&self, event: &Self::Event) -> Result<()> {
        // SAFETY: the event is alive.
        self.context.enter(|api| unsafe { call!(api, cuEventSynchronize(event.raw)) })
    }

    fn is_done(&self, event: &Self::Event) -> Result<bool> {
        // SAFETY: the event is alive.
        self.context.enter(|api| match unsafe { (api.cuEventQuery)(event.raw) } {
            NOT_READY => Ok(false),
            status => api.check("cuEventQuery", status).map(|()| true),
        })
    }

    fn elapsed(&self, earlier: &Self::Event, later: &Self::Event) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both events are alive.
        self.context.enter(|api| unsafe {
            call!(api, cuEventElapsedTime(&mut milliseconds, earlier.raw, later.raw))
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}
