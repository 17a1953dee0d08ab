//! Types with no values, which stand in for the CPU backend's in a build with no backend. A library
//! can then name `AnyDevice`, and leave the choice of backends to the program that uses it.

#![allow(dead_code, unreachable_code, reason = "nothing here can be made")]

use texelle_core::Device;
use texelle_core::backend::{Backend, resources};

#[derive(Clone, Debug)]
pub enum CpuDevice {}

resources! { device: CpuDevice, texture: CpuTexture, mip_chain: CpuMipChain, volume: CpuVolume, sampler: CpuSampler }

// SAFETY: there is no such device.
unsafe impl Device for CpuDevice {
    type Texture = CpuTexture;
    type Sampler = CpuSampler;
    type MipChain = CpuMipChain;
    type Volume = CpuVolume;

    fn backend(&self) -> &dyn Backend {
        match *self {}
    }
}
