//! Types with no values, which stand in for the CPU backend's in a build with no backend. A library
//! can then name `AnyDevice`, and leave the choice of backends to the program that uses it.

#![allow(dead_code, unreachable_code, reason = "nothing here can be made")]

use std::sync::Arc;

use texelle_core::backend::{Contents, Op, resources};
use texelle_core::{Device, DeviceInfo, Format, Info, Result, SamplerDesc, Shape, Support, Usage};

#[derive(Clone, Debug)]
pub enum CpuDevice {}

resources! {
    device: CpuDevice, storage: (),
    texture: CpuTexture, mip_chain: CpuMipChain, volume: CpuVolume, sampler: CpuSampler,
}

impl Device for CpuDevice {
    type Texture = CpuTexture;
    type Sampler = CpuSampler;
    type MipChain = CpuMipChain;
    type Volume = CpuVolume;

    fn info(&self) -> &Arc<DeviceInfo> {
        match *self {}
    }

    fn support_unchecked(&self, _: Shape, _: Format, _: Usage) -> Support {
        match *self {}
    }

    unsafe fn texture_unchecked(&self, _: Info, _: Contents) -> Result<CpuTexture> {
        match *self {}
    }

    unsafe fn mip_chain_unchecked(&self, _: Info, _: Contents) -> Result<CpuMipChain> {
        match *self {}
    }

    unsafe fn volume_unchecked(&self, _: Info, _: Contents) -> Result<CpuVolume> {
        match *self {}
    }

    fn sampler_unchecked(&self, _: SamplerDesc) -> Result<CpuSampler> {
        match *self {}
    }

    unsafe fn run_unchecked(&self, _: Op<'_>) -> Result<()> {
        match *self {}
    }
}
