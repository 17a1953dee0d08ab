//! A cudarc program that turns its own tight 1920×1080 RGB32F frame, with a kernel of its own and with Texelle.

use std::error::Error;
use std::sync::Arc;

use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{
    CudaContext, CudaFunction, CudaGraph, CudaSlice, CudaStream, LaunchConfig, PushKernelArg,
};
use texelle_core::{Device, Extent, Format, SamplerDesc, Transform, VolumeDesc};
use texelle_cuda::interop::cudarc;
use texelle_cuda::{CudaDevice, CudaSampler};

const EXTENT: Extent = Extent::d2(1920, 1080);

const KERNEL: &str = r#"
struct Map { float x[3], y[3]; };
extern "C" __global__ void warp(const float *__restrict__ from, float *__restrict__ to, int width, int height, Map m) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    const float u = m.x[0] * (x + 0.5f) + m.x[1] * (y + 0.5f) + m.x[2] - 0.5f;
    const float v = m.y[0] * (x + 0.5f) + m.y[1] * (y + 0.5f) + m.y[2] - 0.5f;
    const int i = floorf(u), j = floorf(v);
    const float a = u - i, b = v - j;
    const int left = 3 * min(max(i, 0), width - 1), right = 3 * min(max(i + 1, 0), width - 1);
    const float *top = from + 3 * width * min(max(j, 0), height - 1);
    const float *bottom = from + 3 * width * min(max(j + 1, 0), height - 1);
    for (int c = 0; c < 3; c++) {
        const float upper = top[left + c] + a * (top[right + c] - top[left + c]);
        const float lower = bottom[left + c] + a * (bottom[right + c] - bottom[left + c]);
        to[3 * (y * width + x) + c] = upper + b * (lower - upper);
    }
}"#;

pub struct Engine {
    pub stream: Arc<CudaStream>,
    pub frame: CudaSlice<f32>,
    pub turned: CudaSlice<f32>,
    kernel: CudaFunction,
    device: CudaDevice,
    linear: CudaSampler,
    turn: Transform,
}

impl Engine {
    pub fn new() -> Result<Self, Box<dyn Error>> {
        let context = CudaContext::new(0)?;
        // SAFETY: there is one stream. A capture cannot wait for the events that cudarc would record before it.
        unsafe { context.disable_event_tracking() };
        let (stream, count) = (context.new_stream()?, 3 * EXTENT.count() as usize);
        let device = CudaDevice::from_stream(&stream)?;
        Ok(Self {
            frame: stream.clone_htod(&Vec::from_iter((0..count).map(|n| (n % 251) as f32 / 250.0)))?,
            turned: stream.alloc_zeros(count)?,
            kernel: context.load_module(cudarc::nvrtc::compile_ptx(KERNEL)?)?.load_function("warp")?,
            linear: device.sampler(&SamplerDesc::linear())?,
            turn: Transform::rotation(EXTENT, 0.3),
            device,
            stream,
        })
    }

    pub fn by_hand(&mut self) -> Result<(), Box<dyn Error>> {
        let ([width, height, _], [x, y, ..]) = (EXTENT.to_array(), self.turn.rows());
        let map = [x, y].map(|row| [row[0], row[1], row[3]].map(|m| m as f32));
        let grid = LaunchConfig {
            grid_dim: (width / 16, height.div_ceil(16), 1),
            block_dim: (16, 16, 1),
            shared_mem_bytes: 0,
        };
        let mut launch = self.stream.launch_builder(&self.kernel);
        // SAFETY: the arguments are the kernel's, and both slices have its extent.
        unsafe {
            launch.arg(&self.frame).arg(&mut self.turned).arg(&width).arg(&height).arg(&map).launch(grid)?
        };
        Ok(())
    }

    pub fn by_texelle(&mut self) -> Result<(), Box<dyn Error>> {
        let (device, layout) = (&self.device, VolumeDesc::new(EXTENT, Format::Rgb32Float));
        Ok(device.with_slice(self.frame.as_view(), &layout, |from| {
            device.with_slice_mut(self.turned.as_view_mut(), &layout, |to| {
                device.warp(from, &self.linear, &self.turn, to)
            })
        })?)
    }
}

/// The graph of what `work` queues.
pub fn capture(
    stream: &Arc<CudaStream>,
    work: impl FnOnce() -> Result<(), Box<dyn Error>>,
) -> Result<CudaGraph, Box<dyn Error>> {
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    let queued = work();
    let graph = stream.end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    queued?;
    Ok(graph?.ok_or("nothing was captured")?)
}
