//! Points in a queue, to wait for and to time.

use std::any::Any;
use std::fmt::{self, Debug};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// A point in a device's queue, from [`Device::record`](crate::Device::record).
#[derive(Clone)]
pub struct Event(Arc<dyn RawEvent>);

/// A backend's event.
pub trait RawEvent: Any + Send + Sync {
    /// Blocks until the queue has passed it.
    fn wait(&self) -> Result<()>;
    /// Returns whether the queue has passed it, without blocking.
    fn is_done(&self) -> Result<bool>;
    /// Returns the device's time since `earlier`, or `None` if that is from another context. It is called only
    /// after both have passed.
    fn since(&self, earlier: &dyn Any) -> Result<Option<Duration>>;
}

impl Event {
    /// Wraps a backend's event.
    #[doc(hidden)]
    pub fn new(raw: impl RawEvent) -> Self {
        Self(Arc::new(raw))
    }

    /// The backend's event, for that backend to downcast.
    #[doc(hidden)]
    pub fn raw(&self) -> &dyn Any {
        &*self.0
    }

    /// Blocks until all work queued before the event is done, and fails if any of it did.
    pub fn wait(&self) -> Result<()> {
        self.0.wait()
    }

    /// Returns whether all work queued before the event is done. It does not block.
    pub fn is_done(&self) -> Result<bool> {
        self.0.is_done()
    }

    /// Blocks until both events have passed, and returns the time from `earlier` to this one on the device's clock.
    /// It fails if they are from different contexts.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        earlier.wait()?;
        self.wait()?;
        let foreign = || Error::invalid("time events", "event", "`earlier`", "is from another context");
        self.0.since(earlier.raw())?.ok_or_else(foreign)
    }
}

/// The event of a device whose calls are done when they return.
impl RawEvent for Instant {
    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn is_done(&self) -> Result<bool> {
        Ok(true)
    }

    fn since(&self, earlier: &dyn Any) -> Result<Option<Duration>> {
        Ok(earlier.downcast_ref().map(|&earlier| self.saturating_duration_since(earlier)))
    }
}

impl Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").finish_non_exhaustive()
    }
}
