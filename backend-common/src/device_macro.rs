//! The public types of a GPU backend.

/// Implements `Device` for a newtype around [`Gpu`](crate::Gpu), and declares its four resource types.
#[macro_export]
macro_rules! gpu_device {
    (
        device: $device:ident, driver: $driver:ty,
        texture: $texture:ident, mip_chain: $chain:ident, volume: $volume:ident, sampler: $sampler:ident $(,)?
    ) => {
        $crate::core::backend::resources! {
            device: $device, storage: $crate::Handle<$driver>,
            texture: $texture, mip_chain: $chain, volume: $volume, sampler: $sampler,
        }

        const _: () = {
            use $crate::core::backend::{Call, Contents, HostMemory, Op};
            use $crate::core::{
                Device, DeviceInfo, Event, Format, Info, Result, SamplerDesc, Shape, Support, Usage,
            };
            use $crate::{Driver, Mode};

            impl Device for $device {
                type Texture = $texture;
                type Sampler = $sampler;
                type MipChain = $chain;
                type Volume = $volume;

                fn info(&self) -> &::std::sync::Arc<DeviceInfo> {
                    self.0.info()
                }

                fn free_memory(&self) -> Result<Option<u64>> {
                    self.0.call(Driver::free_memory)
                }

                fn fork(&self) -> Result<Self> {
                    self.0.fork().map(Self)
                }

                fn record(&self) -> Result<Event> {
                    self.0.record()
                }

                fn wait_for(&self, event: &Event) -> Result<()> {
                    self.0.wait_for(event)
                }

                fn finish(&self) -> Result<()> {
                    self.0.finish()
                }

                fn support_unchecked(&self, shape: Shape, format: Format, usage: Usage) -> Support {
                    self.0.capabilities().support(shape, format, usage)
                }

                $crate::gpu_device!(@allocate texture_unchecked, $texture);
                $crate::gpu_device!(@allocate mip_chain_unchecked, $chain);
                $crate::gpu_device!(@allocate volume_unchecked, $volume);

                fn sampler_unchecked(&self, desc: SamplerDesc) -> Result<$sampler> {
                    self.0.call(|_| Ok($sampler::new(self.clone(), desc)))
                }

                unsafe fn run_unchecked(&self, op: Op<'_>) -> Result<()> {
                    // SAFETY: the two methods have one contract.
                    unsafe { self.0.run(self, op, Mode::Run) }
                }

                unsafe fn start_unchecked(&self, op: Op<'_>) -> Result<Event> {
                    // SAFETY: the two methods have one contract.
                    unsafe { self.0.transfer(self, op) }
                }

                unsafe fn prepare_unchecked(&self, op: Op<'_>) -> Result<()> {
                    // SAFETY: the two methods have one contract.
                    unsafe { self.0.run(self, op, Mode::Prepare) }
                }

                unsafe fn launch_unchecked(&self, call: &Call<'_>) -> Result<()> {
                    // SAFETY: the two methods have one contract.
                    unsafe { self.0.launch(self, call) }
                }

                unsafe fn compile_unchecked(&self, call: &Call<'_>) -> Result<()> {
                    // SAFETY: the two methods have one contract.
                    unsafe { self.0.compile(self, call) }
                }

                unsafe fn source_unchecked(&self, call: &Call<'_>) -> Result<String> {
                    // SAFETY: the two methods have one contract.
                    unsafe { self.0.source(self, call) }
                }

                fn pinned_memory(&self, bytes: usize) -> Result<Box<dyn HostMemory>> {
                    self.0.pinned_memory(bytes)
                }
            }

            impl ::std::fmt::Debug for $device {
                fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                    write!(f, "{} ({})", self.info().id, self.info().name)
                }
            }
        };
    };
    (@allocate $method:ident, $resource:ident) => {
        unsafe fn $method(&self, info: Info, contents: Contents) -> Result<$resource> {
            let handle = self.0.allocate(&info, contents)?;
            // SAFETY: the storage was allocated for this description, on this device.
            Ok(unsafe { $resource::from_parts(self.clone(), info, handle) })
        }
    };
}
