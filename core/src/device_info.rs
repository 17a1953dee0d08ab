//! What a device is, what it can hold, and what it does natively.

use crate::{Error, Extent, SamplerDesc};

/// The facts about a device, which never change.
///
/// A device, its forks and its resources share one `Arc` of them. Resources can be used together exactly when
/// they share that `Arc`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The text that opens this device: `cpu`, `opencl:0`, `cuda:0`.
    pub id: String,
    /// The product's name.
    pub name: String,
    /// The driver or runtime, and its version.
    pub driver: String,
    /// A GPU, a CPU, or neither.
    pub kind: DeviceKind,
    /// Whether it shares the host's memory, as a GPU on the processor's chip does.
    pub integrated: bool,
    /// Bytes of memory, or 0 if unknown.
    pub memory: u64,
    /// The largest resources that it can create.
    pub limits: Limits,
    /// Whether it runs users' kernels.
    pub kernels: bool,
    /// If it runs none for want of something, what that is and how to get it.
    pub why_no_kernels: Option<Error>,
    /// Whether its arithmetic keeps denormal floats.
    pub denormals: bool,
    /// Whether it computes in `f64`.
    pub doubles: bool,
    /// Whether it takes arrays in the host's memory, such as [`ArrayView::from_slice`](crate::ArrayView::from_slice).
    pub host_arrays: bool,
    /// The faults of this driver that Texelle works around.
    pub workarounds: Vec<String>,
}

impl DeviceInfo {
    /// Describes a device that has the default limits and runs no kernels. A backend then sets the other fields.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        driver: impl Into<String>,
        kind: DeviceKind,
    ) -> Self {
        Self {
            id: id.into(),
            name: name.into(),
            driver: driver.into(),
            kind,
            integrated: false,
            memory: 0,
            limits: Limits::default(),
            kernels: false,
            why_no_kernels: None,
            denormals: true,
            doubles: true,
            host_arrays: false,
            workarounds: Vec::new(),
        }
    }

    /// Stands in a list for a device whose driver would not describe it, so that the others keep their places.
    pub fn unusable(id: impl Into<String>, why: Error) -> Self {
        Self { why_no_kernels: Some(why), ..Self::new(id, "unknown", "unknown", DeviceKind::Other) }
    }
}

/// The kind of processor behind a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU, discrete or integrated.
    Gpu,
    /// The host's own cores.
    Cpu,
    /// Another accelerator, such as an FPGA or its emulator, or an unknown one. It is opened only by its index.
    Other,
}

/// The largest resources of a device, in texels unless marked. The default is Texelle's own limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The width of a 1D texture.
    pub d1: u32,
    /// The width and height of a 2D texture.
    pub d2: [u32; 2],
    /// The width, height and depth of a 3D texture.
    pub d3: [u32; 3],
    /// The width and height of a layer of an array, or of a face of a cube.
    pub layer_side: u32,
    /// Layers in an array, where a cube counts as six.
    pub layers: u32,
    /// Any axis of a mip chain.
    pub mip_chain: u32,
    /// Bytes in one resource.
    pub bytes: u64,
    /// Bytes in a texture that can be native, with three channels counted as four. A larger one is emulated.
    pub native_texture_bytes: u64,
    /// The same for the first level of a mip chain.
    pub native_chain_bytes: u64,
    /// Threads in a kernel's group.
    pub group: u32,
    /// Rows of a volume that are 256 bytes or longer start at multiples of this many bytes.
    pub pitch_alignment: u32,
    /// Those of a 2D volume also start at multiples of this many texels, which lets the hardware filter it in
    /// place, unless that would more than double them.
    pub pitch_texels: u32,
}

impl Default for Limits {
    fn default() -> Self {
        const ANY: u32 = Extent::MAX_AXIS;
        Self {
            d1: ANY,
            d2: [ANY; 2],
            d3: [ANY; 3],
            layer_side: ANY,
            layers: ANY,
            mip_chain: 32768,
            bytes: isize::MAX as u64,
            native_texture_bytes: u64::MAX,
            native_chain_bytes: u64::MAX,
            group: 1024,
            pitch_alignment: 1,
            pitch_texels: 1,
        }
    }
}

/// A use of a shape and format, to ask [`Device::support`](crate::Device::support) about.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Usage {
    /// Holding texels in a texture.
    Hold,
    /// Storing to a texture from a kernel or an operation.
    Store,
    /// Sampling a texture.
    Sample(SamplerDesc),
    /// Sampling a mip chain.
    SampleMips(SamplerDesc),
    /// Sampling a whole pitched volume in place.
    SampleVolume(SamplerDesc),
}

/// How a device does something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Support {
    /// The hardware or driver does it.
    Native,
    /// Texelle does it in software, for this reason. Results obey the same contract.
    Emulated(&'static str),
    /// No device does it, for this reason: a store to compressed blocks, say.
    Invalid(&'static str),
}
