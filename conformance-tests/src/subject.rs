//! Any device behind one type, so that the cases compile once rather than once for each backend.

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use texelle_core::backend::{Backend, Contents, Wrap, resources};
use texelle_core::{Device, Info, Result, Storage};

/// The device under test.
#[derive(Clone)]
pub struct Subject {
    queue: Arc<dyn Queue>,
    /// Counts its textures and chains, if it makes some of them tight.
    tightened: Option<Arc<AtomicU32>>,
}

/// What the suite needs of a [`Device`], without its associated types.
pub trait Queue: Send + Sync + 'static {
    fn as_backend(&self) -> &dyn Backend;
    fn another(&self) -> Result<Arc<dyn Queue>>;
}

impl<D: Device> Queue for D {
    fn as_backend(&self) -> &dyn Backend {
        self.backend()
    }

    fn another(&self) -> Result<Arc<dyn Queue>> {
        Ok(Arc::new(self.fork()?))
    }
}

impl Subject {
    pub fn new(device: impl Queue) -> Self {
        Self { queue: Arc::new(device), tightened: None }
    }

    /// The same device, which now makes two in three of its textures and chains tight.
    pub fn tightening(&self) -> Self {
        Self { tightened: Some(Arc::default()), ..self.clone() }
    }
}

resources! {
    device: Subject,
    texture: SubjectTexture, mip_chain: SubjectChain, volume: SubjectVolume, sampler: SubjectSampler,
}

// SAFETY: the backend is that of one device.
unsafe impl Device for Subject {
    type Texture = SubjectTexture;
    type Sampler = SubjectSampler;
    type MipChain = SubjectChain;
    type Volume = SubjectVolume;

    fn backend(&self) -> &dyn Backend {
        self.queue.as_backend()
    }

    fn fork(&self) -> Result<Self> {
        Ok(Self { queue: self.queue.another()?, tightened: self.tightened.as_ref().map(|_| Arc::default()) })
    }

    unsafe fn create<R: Wrap<Self>>(&self, mut info: Info, contents: Contents) -> Result<R> {
        if let (Some(count), Storage::Opaque) = (&self.tightened, info.storage) {
            info.tight |= count.fetch_add(1, Ordering::Relaxed) % 3 < 2 && info.element.block() == 1;
        }
        // SAFETY: the caller vouches for `info`, and any uncompressed texture may be tight.
        unsafe {
            self.backend().allocate(&info, contents).map(|allocation| R::wrap(self, (info, allocation)))
        }
    }
}

impl Debug for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.info().id)
    }
}
