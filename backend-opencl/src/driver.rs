//! The calls that `texelle-common` makes.

use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::Duration;

use cl3::command_queue::{self, CL_QUEUE_PROFILING_ENABLE};
use cl3::event::{self, CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_PROFILING_COMMAND_END};
use cl3::kernel::{CL_KERNEL_WORK_GROUP_SIZE, get_kernel_work_group_info};
use cl3::memory::{
    CL_FILTER_LINEAR, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, create_buffer,
};
use cl3::program::{self, CL_PROGRAM_BINARIES};
use cl3::types::cl_device_id;
use parking_lot::Mutex;
use texelle_common::{Capabilities, Driver, HardwareSampler, ImageDesc, Param, Place};
use texelle_core::backend::HostMemory;
use texelle_core::{Element, Error, Result};

use crate::api::{During, Owned};
use crate::compiler::{Program, renumber};
use crate::conv;
use crate::image::Image;
use crate::memory::{self, Pinned};

pub(crate) struct OpenCl {
    pub samplers: Mutex<Vec<(HardwareSampler, Owned)>>,
    /// The queue that maps pinned buffers, so that doing so never waits for other work.
    pub mapping_queue: Mutex<Option<Arc<Owned>>>,
    pub context: Owned,
    /// A `cl_device_id`, which the context keeps alive.
    pub device: usize,
    pub capabilities: Capabilities,
    pub caches_binaries: bool,
    /// Whether the runtime is NVIDIA's.
    #[cfg(all(unix, feature = "external-memory"))]
    pub is_nvidia: bool,
    /// Whether the runtime says that a kernel takes smaller groups than it does.
    pub understates_groups: bool,
    pub options: &'static std::ffi::CStr,
}

pub(crate) struct Queue {
    pub queue: Owned,
    /// Commands since the last checkpoint, and that checkpoint.
    backlog: Mutex<(u32, Option<Owned>)>,
}

impl Queue {
    pub fn new(queue: Owned) -> Self {
        Self { queue, backlog: Mutex::default() }
    }

    /// Counts a command. Runtimes queue without bound, so a program that never waits is made to keep step.
    fn queued(&self, event: Owned) -> Result<()> {
        const CHECKPOINT_EVERY: u32 = 512;
        let (count, checkpoint) = &mut *self.backlog.lock();
        *count = (*count + 1) % CHECKPOINT_EVERY;
        if *count == 0 {
            command_queue::flush(self.queue.raw).during("clFlush")?;
            checkpoint
                .replace(event)
                .map_or(Ok(()), |earlier| event::wait_for_events(&[earlier.raw]))
                .during("clWaitForEvents")?;
        }
        Ok(())
    }
}

impl OpenCl {
    pub fn device(&self) -> cl_device_id {
        self.device as cl_device_id
    }

    /// The context's sampler with this state.
    fn sampler(&self, wanted: HardwareSampler) -> Result<usize> {
        let mut samplers = self.samplers.lock();
        if let Some((_, sampler)) = samplers.iter().find(|(state, _)| *state == wanted) {
            return Ok(sampler.raw as usize);
        }
        let made = cl3::sampler::create_sampler(
            self.context.raw,
            wanted.normalized.into(),
            conv::address(wanted.address),
            CL_FILTER_LINEAR,
        );
        let sampler = Owned::new(made, "clCreateSampler", cl3::sampler::release_sampler)?;
        let raw = sampler.raw as usize;
        samplers.push((wanted, sampler));
        Ok(raw)
    }

    /// Sets one argument. It returns the buffer that it made for constants, which must live until the launch.
    ///
    /// # Safety
    ///
    /// `param` has the type of the kernel's parameter `index`.
    unsafe fn set_argument(
        &self,
        kernel: &Owned,
        index: u32,
        param: &Param<'_, Self>,
    ) -> Result<Option<Owned>> {
        let mut constants = None;
        let handle = match *param {
            Param::Bytes(_) => 0,
            Param::Buffer(buffer) => buffer.raw as usize,
            Param::Image(image, level) => image.levels[level as usize].raw as usize,
            Param::Sampler(sampler) => self.sampler(sampler)?,
            Param::Constants(bytes) => {
                // SAFETY: the bytes are copied before the call returns.
                let made = unsafe {
                    create_buffer(
                        self.context.raw,
                        CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                        bytes.len(),
                        bytes.as_ptr().cast_mut().cast(),
                    )
                };
                constants.insert(Owned::memory(made, "clCreateBuffer")?).raw as usize
            }
        };
        let bytes = if let Param::Bytes(bytes) = *param { bytes } else { &handle.to_ne_bytes() };
        // SAFETY: the caller vouches for the type, and the bytes are copied before the call returns.
        unsafe { cl3::kernel::set_kernel_arg(kernel.raw, index, bytes.len(), bytes.as_ptr().cast()) }
            .during("clSetKernelArg")?;
        Ok(constants)
    }
}

impl Driver for OpenCl {
    type Buffer = Owned;
    type Image = Image;
    type Queue = Queue;
    type Event = Owned;
    type Program = Program;

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn free_memory(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    fn buffer(&self, bytes: u64) -> Result<Owned> {
        // SAFETY: there is no host pointer.
        Owned::memory(
            unsafe { create_buffer(self.context.raw, CL_MEM_READ_WRITE, bytes as usize, null_mut()) },
            "clCreateBuffer",
        )
    }

    fn image(&self, desc: &ImageDesc) -> Result<Image> {
        Image::allocate(&self.context, desc)
    }

    unsafe fn image_on_buffer(
        &self,
        buffer: &Owned,
        offset: u64,
        row_pitch: u64,
        desc: &ImageDesc,
    ) -> Result<Image> {
        // SAFETY: the two functions have one contract.
        unsafe { Image::on_buffer(&self.context, buffer, offset, row_pitch, desc) }
    }

    fn pinned(&self, bytes: usize) -> Result<Box<dyn HostMemory>> {
        if !self.capabilities.gpu {
            return Ok(Box::new(texelle_core::backend::zeroed::<u8>(bytes as u64)?));
        }
        let mut mapping = self.mapping_queue.lock();
        let queue = match &*mapping {
            Some(queue) => queue.clone(),
            None => mapping.insert(Arc::new(self.queue()?.queue)).clone(),
        };
        Ok(Box::new(Pinned::new(&self.context, queue, bytes)?))
    }

    fn compile(&self, kernel: &str, entry: &str, source: &str) -> Result<Program> {
        let made = program::create_program_with_source(self.context.raw, &[source]);
        let built = self.build(
            kernel,
            entry,
            Owned::new(made, "clCreateProgramWithSource", program::release_program)?,
        );
        built.map_err(|error| match error {
            Error::Compile { log, .. } => Error::compile(kernel, renumber(&log, source)),
            error => error,
        })
    }

    fn binary(&self, program: &Program) -> Option<Vec<u8>> {
        let binaries = self
            .caches_binaries
            .then(|| program::get_program_info(program.program.raw, CL_PROGRAM_BINARIES).ok())
            .flatten()?;
        Vec::<Vec<u8>>::from(binaries).into_iter().find(|binary| !binary.is_empty())
    }

    unsafe fn load(&self, entry: &str, binary: &[u8]) -> Result<Program> {
        // SAFETY: the device is the context's, and the caller vouches for the binary.
        let made =
            unsafe { program::create_program_with_binary(self.context.raw, &[self.device()], &[binary]) };
        self.build(entry, entry, Owned::new(made, "clCreateProgramWithBinary", program::release_program)?)
    }

    fn max_group(&self, program: &Program) -> Result<u32> {
        if self.understates_groups {
            return Ok(u32::MAX);
        }
        let threads =
            get_kernel_work_group_info(program.kernel.lock().raw, self.device(), CL_KERNEL_WORK_GROUP_SIZE);
        Ok(usize::from(threads.during("clGetKernelWorkGroupInfo")?).try_into().unwrap_or(u32::MAX))
    }

    fn queue(&self) -> Result<Queue> {
        // SAFETY: the device is the context's.
        let made = unsafe {
            command_queue::create_command_queue(self.context.raw, self.device(), CL_QUEUE_PROFILING_ENABLE)
        };
        Owned::new(made, "clCreateCommandQueue", command_queue::release_command_queue).map(Queue::new)
    }

    unsafe fn launch(
        &self,
        queue: &Queue,
        program: &Program,
        params: &[Param<'_, Self>],
        groups: [u32; 3],
        group: [u32; 3],
    ) -> Result<()> {
        let (kernel, mut constants) =
            (program.kernel.lock(), [const { None }; texelle_core::Kernel::MAX_BINDINGS]);
        let mut unused = constants.iter_mut();
        for (index, param) in (0..).zip(params) {
            // SAFETY: the caller vouches for the parameters.
            if let Some(buffer) = unsafe { self.set_argument(&kernel, index, param)? }
                && let Some(kept) = unused.next()
            {
                *kept = Some(buffer);
            }
        }
        let local = group.map(|n| n as usize);
        let global: [usize; 3] = std::array::from_fn(|axis| groups[axis] as usize * local[axis]);
        // SAFETY: the arguments are set, and the arrays have three entries.
        let queued = unsafe {
            command_queue::enqueue_nd_range_kernel(
                queue.queue.raw,
                kernel.raw,
                3,
                null(),
                global.as_ptr(),
                local.as_ptr(),
                0,
                null(),
            )
        };
        queue.queued(Owned::event(queued, "clEnqueueNDRangeKernel")?)
    }

    unsafe fn copy(
        &self,
        queue: &Queue,
        from: Place<'_, Self>,
        to: Place<'_, Self>,
        size: [u32; 3],
        element: Element,
    ) -> Result<()> {
        let span = element.span(size);
        if memory::overhangs(from, span)? || memory::overhangs(to, span)? {
            // Cut off the last slice, or else the last row, which is tight.
            let (axis, mut rest, mut last, mut skip) = (if size[2] > 1 { 2 } else { 1 }, size, size, [0; 3]);
            (rest[axis], last[axis], skip[axis]) = (size[axis] - 1, 1, size[axis] - 1);
            return [([0; 3], rest), (skip, last)].into_iter().try_for_each(|(origin, size)| {
                let [from, to] =
                    [from, to].map(|place| place.moved(origin, element).for_span(element.span(size)));
                // SAFETY: it is a part of the caller's box.
                unsafe { self.copy(queue, from, to, size, element) }
            });
        }
        // SAFETY: the two functions have one contract.
        queue.queued(unsafe { memory::copy(&queue.queue, from, to, size, element)? })
    }

    unsafe fn zero(&self, queue: &Queue, buffer: &Owned, bytes: u64) -> Result<()> {
        let (zeros, unit) = ([0u8; 16], 1 << (bytes | 16).trailing_zeros());
        // SAFETY: the pattern is copied before the call returns, and the caller vouches for the length.
        let queued = unsafe {
            command_queue::enqueue_fill_buffer(
                queue.queue.raw,
                buffer.raw,
                zeros.as_ptr().cast(),
                unit,
                0,
                bytes as usize,
                0,
                null(),
            )
        };
        queue.queued(Owned::event(queued, "clEnqueueFillBuffer")?)
    }

    fn record(&self, queue: &Queue) -> Result<Owned> {
        // SAFETY: the queue is alive, and the list is empty.
        let marker = Owned::event(
            unsafe { command_queue::enqueue_marker_with_wait_list(queue.queue.raw, 0, null()) },
            "clEnqueueMarkerWithWaitList",
        )?;
        command_queue::flush(queue.queue.raw).during("clFlush")?;
        Ok(marker)
    }

    fn wait_for(&self, queue: &Queue, event: &Owned) -> Result<()> {
        // SAFETY: the list is one live event of this context.
        let queued = unsafe { command_queue::enqueue_barrier_with_wait_list(queue.queue.raw, 1, &event.raw) };
        queue.queued(Owned::event(queued, "clEnqueueBarrierWithWaitList")?)
    }

    fn finish(&self, queue: &Queue) -> Result<()> {
        if self.capabilities.finish_skips_flushed {
            self.wait(&self.record(queue)?)?;
        }
        command_queue::finish(queue.queue.raw).during("clFinish")
    }

    fn wait(&self, event: &Owned) -> Result<()> {
        event::wait_for_events(&[event.raw]).during("clWaitForEvents")
    }

    fn is_done(&self, event: &Owned) -> Result<bool> {
        match i32::from(
            event::get_event_info(event.raw, CL_EVENT_COMMAND_EXECUTION_STATUS).during("clGetEventInfo")?,
        ) {
            failure @ ..0 => Err(failure).during("a queued command"),
            status => Ok(status == CL_COMPLETE),
        }
    }

    fn elapsed(&self, earlier: &Owned, later: &Owned) -> Result<Duration> {
        let end = |event: &Owned| match event::get_event_profiling_info(event.raw, CL_PROFILING_COMMAND_END) {
            Err(cl3::error_codes::CL_PROFILING_INFO_NOT_AVAILABLE) => {
                Err(Error::unsupported("time events", "the queue was made without profiling"))
            }
            end => end.during("clGetEventProfilingInfo").map(u64::from),
        };
        Ok(Duration::from_nanos(end(later)?.saturating_sub(end(earlier)?)))
    }
}
