//! Arrays, and the texture and surface objects made of them.

use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::sys::{CUarray, CUmipmappedArray};
use parking_lot::RwLock;
use texelle_common::{Access, ImageDesc};
use texelle_core::Result;

use crate::api::{ResourceDesc, call};
use crate::context::{Context, Owned};
use crate::conv;

pub(crate) enum Backing {
    Array(Owned<CUarray>),
    /// A mipmapped array, and its levels, which it owns.
    Mipmapped(Owned<CUmipmappedArray>, Vec<Owned<CUarray>>),
    /// A pointer into somebody's buffer, and a row pitch.
    Pitched(u64, u64),
}

/// An object, by its levels and its access.
type Object = ((Range<u32>, Access), Owned<u64>);

pub(crate) struct Image {
    // Objects are destroyed before their array. An image has at most a few for each level.
    pub objects: Arc<RwLock<Vec<Object>>>,
    pub backing: Backing,
    desc: ImageDesc,
}

impl Image {
    pub fn new(desc: ImageDesc, backing: Backing) -> Self {
        Self { objects: Arc::default(), backing, desc }
    }

    pub fn allocate(context: &Arc<Context>, desc: &ImageDesc) -> Result<Self> {
        let (array, api) = (conv::array(desc), context.api);
        let backing =
            if desc.levels == 1 {
                // SAFETY: both pointers are to locals.
                Backing::Array(context.own(
                    |api, raw| unsafe { call!(api, cuArray3DCreate_v2(raw, &array)) },
                    api.cuArrayDestroy,
                )?)
            } else {
                // SAFETY: both pointers are to locals.
                let create = |api: &crate::api::Api, raw: &mut _| unsafe {
                    call!(api, cuMipmappedArrayCreate(raw, &array, desc.levels))
                };
                Backing::mipmapped(context.own(create, api.cuMipmappedArrayDestroy)?, desc.levels)?
            };
        Ok(Self::new(*desc, backing))
    }

    /// The array of a level; null for pitched memory.
    pub fn level(&self, level: u32) -> CUarray {
        match &self.backing {
            Backing::Array(array) => array.raw,
            Backing::Mipmapped(_, levels) => levels[level as usize].raw,
            Backing::Pitched(..) => std::ptr::null_mut(),
        }
    }

    /// One level, or else all of them.
    pub fn resource(&self, levels: &Range<u32>) -> ResourceDesc {
        let of = |kind, handle| ResourceDesc { kind, handle, ..Default::default() };
        match self.backing {
            Backing::Mipmapped(ref chain, _) if levels.len() > 1 => of(1, chain.raw as u64),
            Backing::Pitched(pointer, pitch) => {
                let array = conv::array(&self.desc);
                ResourceDesc {
                    format: array.format,
                    channels: array.channels,
                    size: [array.size[0], array.size[1]],
                    pitch: pitch as usize,
                    ..of(3, pointer)
                }
            }
            _ => of(0, self.level(levels.start) as u64),
        }
    }

    pub fn object(&self, context: &Arc<Context>, levels: Range<u32>, access: Access) -> Result<u64> {
        let key = (levels, access);
        let find = |objects: &[Object]| {
            objects.iter().find(|(known, _)| *known == key).map(|(_, object)| object.raw)
        };
        if let Some(object) = find(&self.objects.read()) {
            return Ok(object);
        }
        let mut objects = self.objects.write();
        if let Some(object) = find(&objects) {
            return Ok(object);
        }
        let (resource, api) = (self.resource(&key.0), context.api);
        let object = if access == Access::Surface {
            context.own(
                // SAFETY: the array outlives the object.
                |api, raw| unsafe { call!(api, cuSurfObjectCreate(raw, &resource)) },
                api.cuSurfObjectDestroy,
            )?
        } else {
            let texture = conv::texture(self.desc.shape, self.desc.format, key.0.len() as u32, access);
            let view = conv::view(&self.desc, access);
            let view = view.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
            context.own(
                // SAFETY: the memory outlives the object.
                |api, raw| unsafe { call!(api, cuTexObjectCreate(raw, &resource, &texture, view)) },
                api.cuTexObjectDestroy,
            )?
        };
        let raw = object.raw;
        objects.push((key, object));
        Ok(raw)
    }
}

impl Backing {
    pub fn mipmapped(chain: Owned<CUmipmappedArray>, levels: u32) -> Result<Self> {
        let level = |level| {
            let mut raw = std::ptr::null_mut();
            chain
                .context
                // SAFETY: the chain is alive, and the driver checks the level.
                .enter(|api| unsafe { call!(api, cuMipmappedArrayGetLevel(&mut raw, chain.raw, level)) })?;
            Ok(Owned { raw, destroy: None, context: chain.context.clone() })
        };
        let levels = (0..levels).map(level).collect::<Result<_>>()?;
        Ok(Self::Mipmapped(chain, levels))
    }
}
