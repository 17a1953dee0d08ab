//! A window of storage as a kernel meets it.

use std::ops::Deref;

use texelle_core::backend::Frame;
use texelle_core::{Element, Extent, Format, Result, Shape, Source};

use super::mosaic::Mosaic;
use super::plan::Plan;
use super::{Handle, Memory, Part, spans_whole_layers};
use crate::{Capabilities, Driver, Gpu, Place};

/// What a window holds, and how that lies in memory. It names no allocation, so it can also describe a resource
/// as another device would hold it.
#[derive(Clone, Copy)]
pub(crate) struct Layout<'a> {
    pub shape: Shape,
    pub element: Element,
    /// Its corner in its first level, where z counts depth, or else layers and their faces.
    pub origin: [u32; 3],
    pub size: [u32; 3],
    pub first_level: u32,
    pub levels: u32,
    /// The image that it is a tile or the padded coefficients of.
    pub frame: Option<&'a Frame>,
    /// The width of the whole level that it starts in.
    pub level_width: u32,
    /// Whether it has every texel of each of its layers, or of its volume.
    pub whole_layers: bool,
    pub writable: bool,
    /// The texture's plan; `None` for a volume.
    pub plan: Option<Plan>,
    /// In a buffer, its first byte and its row and slice pitch.
    pub linear: Option<(u64, [u64; 2])>,
    /// The bytes of that buffer.
    pub buffer_bytes: u64,
    /// Whether kernels reach its levels through objects of the whole chain. An object made from one level of a
    /// layered chain would step from layer to layer as if there were no other levels.
    pub through_chain: bool,
}

impl<'a> Layout<'a> {
    /// How a source of any device would lie on one with these capabilities.
    pub fn planned(capabilities: &Capabilities, source: &Source<'a>) -> Self {
        let plan = capabilities.plan_for(source.info());
        let linear = plan.is_none_or(|plan| plan.image.is_none()).then(|| (source.start(), source.pitches()));
        Self::new(source, plan, linear, capabilities.allocated_bytes(source.info()))
    }

    fn new(
        source: &Source<'a>,
        plan: Option<Plan>,
        linear: Option<(u64, [u64; 2])>,
        buffer_bytes: u64,
    ) -> Self {
        let window = source.window();
        Self {
            shape: window.shape,
            element: window.element,
            origin: window.origin,
            size: window.size,
            first_level: window.first_level,
            levels: window.levels,
            frame: source.frame(),
            level_width: source.level_grid()[0],
            whole_layers: spans_whole_layers(source),
            writable: source.info().writable,
            plan,
            linear,
            buffer_bytes,
            through_chain: false,
        }
    }

    /// The format of a window that validation has shown to have one.
    pub fn format(&self) -> Format {
        self.element.format().unwrap_or_else(|| unreachable!("core refuses plain elements here"))
    }

    /// The extent of one layer or face of its first level.
    pub fn extent(&self) -> Extent {
        Extent::new(self.size, self.shape.dimensions())
    }

    /// The bytes of the texels in that extent.
    pub fn bytes(&self) -> u64 {
        self.format().size_of(self.extent())
    }

    pub fn in_image(&self) -> bool {
        self.linear.is_none()
    }

    pub fn mosaic(&self) -> Option<Mosaic> {
        self.plan?.mosaic
    }

    /// Whether it is one level that is reached through objects of all levels.
    pub fn is_level_in_chain(&self) -> bool {
        self.through_chain && self.levels == 1
    }

    /// The offset, and the pitches that are ever stepped by, or-ed together: a power of two that divides this
    /// divides the address of every row in a buffer.
    pub fn row_address_bits(&self) -> u64 {
        let (offset, [row_pitch, slice_pitch]) = self.linear.unwrap_or_default();
        let if_used = |axis: usize, pitch: u64| if self.size[axis] > 1 { pitch } else { 0 };
        offset | if_used(1, row_pitch) | if_used(2, slice_pitch)
    }
}

/// A window that a kernel can be given: a [`Layout`], and the storage that it lies in.
pub(crate) struct Located<'a, D: Driver> {
    pub handle: &'a Handle<D>,
    pub layout: Layout<'a>,
}

impl<D: Driver> Clone for Located<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Driver> Copy for Located<'_, D> {}

impl<'a, D: Driver> Deref for Located<'a, D> {
    type Target = Layout<'a>;

    fn deref(&self) -> &Layout<'a> {
        &self.layout
    }
}

impl<D: Driver> Gpu<D> {
    /// Finds where a source or target lies. It is an error if another backend made that.
    pub(crate) fn locate<'a>(&self, source: Source<'a>) -> Result<Located<'a, D>> {
        let handle = Handle::<D>::of(&source)?;
        let linear = match handle.part(&source).place {
            Place::Buffer { offset, pitches, .. } => Some((offset, pitches)),
            _ => None,
        };
        let layered_chain =
            matches!(handle.memory(), Memory::Image(_, desc) if desc.levels > 1 && desc.slices > 1);
        let layout = Layout {
            through_chain: layered_chain && self.capabilities().image_objects,
            ..Layout::new(&source, handle.plan(), linear, handle.end())
        };
        Ok(Located { handle, layout })
    }
}

impl<'a, D: Driver> Part<'a, D> {
    /// The same bytes of a buffer as a volume of `format`. `None` for an image, or where rows would be too long.
    pub fn cast(&self, format: Format) -> Option<Located<'a, D>> {
        let Place::Buffer { offset, pitches, .. } = self.place else { return None };
        let width = u32::try_from(self.span()[0] / format.bytes() as u64).ok()?;
        let layout = Layout {
            shape: Shape::D3,
            element: format.into(),
            origin: [0; 3],
            size: [width, self.size[1], self.size[2]],
            first_level: 0,
            levels: 1,
            frame: None,
            level_width: width,
            whole_layers: true,
            writable: true,
            plan: None,
            linear: Some((offset, pitches)),
            buffer_bytes: self.handle.end(),
            through_chain: false,
        };
        (width <= Extent::MAX_AXIS).then_some(Located { handle: self.handle, layout })
    }
}
