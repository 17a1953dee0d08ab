//! Pinned host memory, and copies.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;

use cudarc::driver::sys::CUstream;
use texelle_common::Place;
use texelle_core::backend::HostMemory;
use texelle_core::{Element, Result};

use crate::api::{Api, Memcpy3d, MemcpyEnd, call};
use crate::context::{Context, Owned};
use crate::driver::Cuda;

pub(crate) struct Pinned(Owned<*mut c_void>, usize);

impl Pinned {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        // Not write-combined, so that reading it is quick too.
        const PORTABLE: u32 = 1;
        // SAFETY: the pointer is to a local.
        let memory = context.own(
            |api, raw| unsafe { call!(api, cuMemHostAlloc(raw, bytes, PORTABLE)) },
            context.api.cuMemFreeHost,
        )?;
        Ok(Self(memory, bytes))
    }
}

// SAFETY: the allocation has this length, and lasts until `Owned` frees it.
unsafe impl HostMemory for Pinned {
    fn bytes(&mut self) -> NonNull<[u8]> {
        NonNull::new(self.0.raw.cast())
            .map_or(NonNull::from(&mut [][..]), |start| NonNull::slice_from_raw_parts(start, self.1))
    }
}

/// Whether the driver knows nothing of this host memory, and so stages a copy from it before returning.
pub(crate) fn is_pageable(api: &Api, bytes: &[u8]) -> bool {
    const MEMORY_TYPE: i32 = 2;
    let mut kind = 0u32;
    // SAFETY: one attribute, into a local of its type. The pointer is not read.
    let asked = unsafe {
        (api.cuPointerGetAttributes)(1, &MEMORY_TYPE, &(&raw mut kind).cast(), bytes.as_ptr() as u64)
    };
    asked == 0 && kind == 0
}

/// # Safety
///
/// As for `Driver::copy`, with the context current.
pub(crate) unsafe fn copy(
    api: &Api,
    stream: CUstream,
    from: Place<'_, Cuda>,
    to: Place<'_, Cuda>,
    size: [u32; 3],
    element: Element,
) -> Result<()> {
    let span = element.span(size);
    let (linear, bytes) = (from.is_tight(span) && to.is_tight(span), span.iter().product::<u64>() as usize);
    let (from, to) = (end(from, element), end(to, element));
    // SAFETY: the caller vouches for both ends.
    unsafe {
        match (from.kind, to.kind) {
            (HOST, DEVICE) if linear => {
                call!(api, cuMemcpyHtoDAsync_v2(to.device, from.host as _, bytes, stream))
            }
            (DEVICE, HOST) if linear => {
                call!(api, cuMemcpyDtoHAsync_v2(to.host as _, from.device, bytes, stream))
            }
            (DEVICE, DEVICE) if linear => {
                call!(api, cuMemcpyDtoDAsync_v2(to.device, from.device, bytes, stream))
            }
            _ => {
                call!(api, cuMemcpy3DAsync_v2(&Memcpy3d { from, to, span: span.map(|n| n as usize) }, stream))
            }
        }
    }
}

const HOST: u32 = 1;
const DEVICE: u32 = 2;
const ARRAY: u32 = 3;

fn end(place: Place<'_, Cuda>, element: Element) -> MemcpyEnd {
    let [pitch, slice_pitch] = place.pitches().unwrap_or_default().map(|pitch| pitch as usize);
    let linear =
        MemcpyEnd { pitch, height: slice_pitch.checked_div(pitch).unwrap_or(0), ..Default::default() };
    match place {
        Place::Host { start, .. } => MemcpyEnd { kind: HOST, host: start as usize, ..linear },
        Place::Buffer { buffer, offset, .. } => {
            MemcpyEnd { kind: DEVICE, device: buffer.raw + offset, ..linear }
        }
        Place::Image { image, level, origin, .. } => MemcpyEnd {
            kind: ARRAY,
            array: image.level(level) as usize,
            origin: element.span(origin).map(|n| n as usize),
            ..linear
        },
    }
}
