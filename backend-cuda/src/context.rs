//! A CUDA context, entered for each call and left as it was found, and the handles that belong to it.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;

use cudarc::driver::{CudaContext, DriverError};
use texelle_core::Result;

use crate::api::{Api, call};

pub(crate) struct Context {
    pub api: &'static Api,
    pub cudarc: Foreign<Arc<CudaContext>>,
}

/// Puts the caller's current context back when it is dropped.
struct Restore(&'static Api, cudarc::driver::sys::CUcontext);

impl Restore {
    fn new(api: &'static Api) -> Result<Self> {
        let mut current = std::ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { call!(api, cuCtxGetCurrent(&mut current))? };
        Ok(Self(api, current))
    }
}

impl Drop for Restore {
    fn drop(&mut self) {
        // SAFETY: it was current a moment ago, or is null.
        unsafe { (self.0.cuCtxSetCurrent)(self.1) };
    }
}

impl Context {
    /// Runs driver calls with this context current.
    #[inline]
    pub fn enter<R>(&self, calls: impl FnOnce(&Api) -> Result<R>) -> Result<R> {
        let before = Restore::new(self.api)?;
        if before.1 == self.cudarc.cu_ctx() {
            std::mem::forget(before);
        } else {
            // SAFETY: `cudarc` keeps the context alive.
            unsafe { call!(self.api, cuCtxSetCurrent(self.cudarc.cu_ctx()))? };
        }
        calls(self.api)
    }

    /// Makes a handle with `create`, to be destroyed with `destroy`.
    pub fn own<T: Copy + Default>(
        self: &Arc<Self>,
        create: impl FnOnce(&Api, &mut T) -> Result<()>,
        destroy: Destroy<T>,
    ) -> Result<Owned<T>> {
        let mut raw = T::default();
        self.enter(|api| create(api, &mut raw))?;
        Ok(Owned { raw, destroy: Some(destroy), context: self.clone() })
    }
}

pub(crate) type Destroy<T> = unsafe extern "system" fn(T) -> i32;

/// A handle that is destroyed once, quietly, unless it has no `destroy`.
pub(crate) struct Owned<T: Copy> {
    pub raw: T,
    pub destroy: Option<Destroy<T>>,
    pub context: Arc<Context>,
}

// SAFETY: CUDA's handles belong to a context, not to a thread, and its calls are thread-safe.
unsafe impl<T: Copy> Send for Owned<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Copy> Sync for Owned<T> {}

impl<T: Copy> Drop for Owned<T> {
    fn drop(&mut self) {
        let Some(destroy) = self.destroy else { return };
        // SAFETY: the handle is ours, and no queued work uses it.
        let destroy = |api: &Api| api.check("a release", unsafe { destroy(self.raw) });
        let mut tried = false;
        let released = self.context.enter(|api| {
            tried = true;
            destroy(api)
        });
        // A context that could not be entered is worth one more try; a release is never repeated.
        if let Err(error) = if tried { released } else { self.context.enter(destroy) } {
            log::debug!("{error}");
        }
    }
}

/// One of cudarc's objects. Making and dropping those changes the current context, which this undoes.
pub(crate) struct Foreign<T>(&'static Api, ManuallyDrop<T>);

impl<T> Foreign<T> {
    pub fn new(
        api: &'static Api,
        call: &'static str,
        make: impl FnOnce() -> Result<T, DriverError>,
    ) -> Result<Self> {
        let _before = Restore::new(api)?;
        make().map(|made| Self(api, ManuallyDrop::new(made))).map_err(|error| api.error(call, error.0 as i32))
    }
}

impl<T> Deref for Foreign<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.1
    }
}

impl<T> Drop for Foreign<T> {
    fn drop(&mut self) {
        let _before = Restore::new(self.0);
        // SAFETY: it is not used again.
        unsafe { ManuallyDrop::drop(&mut self.1) };
    }
}
