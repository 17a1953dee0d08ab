//! Host memory on its way to or from a device.

use std::any::{TypeId, type_name};
use std::sync::Arc;

use bytemuck::Pod;
use half::f16;

use crate::error::require;
use crate::memory::{check_pitches, reach};
use crate::operations::Host;
use crate::operations::window::Window;
use crate::{DeviceInfo, DeviceKind, Element, Encoding, Info, Levels, Result, TextureDesc};

/// Host data to write: a slice, vector or array if its rows have no gaps, else [`HostData::strided`].
///
/// Its items are bytes, single channels, or whole texels or elements. They are never converted: floats and
/// signed integers must be the format's own, and unsigned integers are taken as its bits.
#[derive(Clone, Copy, Debug)]
pub struct HostData<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) layout: HostLayout,
}

/// Host memory to read into: a slice, vector or array if its rows have no gaps, else [`HostDataMut::strided`].
#[derive(Debug)]
pub struct HostDataMut<'a> {
    pub(crate) bytes: &'a mut [u8],
    pub(crate) layout: HostLayout,
}

impl<'a> HostData<'a> {
    /// Wraps data that has these bytes from row to row and from slice to slice (or layer to layer). It may be
    /// longer than needed, and the pitch of an axis of length 1 is ignored. The write checks the pitches.
    pub fn strided<T: Pod>(data: &'a [T], row_pitch: usize, slice_pitch: usize) -> Self {
        let mut data = Self::from(data);
        data.layout.pitches = Some([row_pitch as u64, slice_pitch as u64]);
        data
    }

    /// Checks that the data holds all texels of `desc`, without any device's limits, and returns its bytes and
    /// pitches.
    #[doc(hidden)]
    pub fn covering(self, desc: &TextureDesc) -> Result<Host<&'a [u8]>> {
        self.layout.covering("write", self.bytes, desc)
    }

    /// Checks it against a resource before that is allocated.
    pub(crate) fn checked_for(self, info: &Info) -> Result<Self> {
        self.layout.check("write", self.bytes.len(), &Window::whole(info)).map(|_| self)
    }
}

impl<'a> HostDataMut<'a> {
    /// Wraps memory to read into, with pitches as in [`HostData::strided`]. The bytes between rows are left as they
    /// are.
    pub fn strided<T: Pod>(data: &'a mut [T], row_pitch: usize, slice_pitch: usize) -> Self {
        let mut data = Self::from(data);
        data.layout.pitches = Some([row_pitch as u64, slice_pitch as u64]);
        data
    }

    /// As [`HostData::covering`].
    #[doc(hidden)]
    pub fn covering(self, desc: &TextureDesc) -> Result<Host<&'a mut [u8]>> {
        self.layout.covering("read", self.bytes, desc)
    }
}

macro_rules! tight {
    ($([$($generics:tt)*] $container:ty;)*) => {$(
        impl<'a, $($generics)*> From<&'a $container> for HostData<'a> {
            fn from(data: &'a $container) -> Self {
                let bytes = bytemuck::try_cast_slice(&data[..]).unwrap_or_default();
                Self { bytes, layout: HostLayout::of::<T>() }
            }
        }

        impl<'a, $($generics)*> From<&'a mut $container> for HostDataMut<'a> {
            fn from(data: &'a mut $container) -> Self {
                let bytes = bytemuck::try_cast_slice_mut(&mut data[..]).unwrap_or_default();
                Self { bytes, layout: HostLayout::of::<T>() }
            }
        }
    )*};
}

tight! {
    [T: Pod] [T];
    [T: Pod] Vec<T>;
    [T: Pod, const N: usize] [T; N];
}

/// What is known of host data apart from its bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HostLayout {
    number: Number,
    item_name: &'static str,
    item_bytes: usize,
    pitches: Option<[u64; 2]>,
}

/// What a host item is made of, with its width in bits.
#[derive(Clone, Copy, Debug)]
enum Number {
    Float(usize),
    Signed(usize),
    /// Unsigned integers, or a type of the user's.
    Bits,
}

impl Number {
    fn of<T: 'static>() -> Self {
        /// The bits of an `N`, if `T` is one to four of them.
        fn width<T: 'static, N: 'static>() -> Option<usize> {
            let items = [
                TypeId::of::<N>(),
                TypeId::of::<[N; 1]>(),
                TypeId::of::<[N; 2]>(),
                TypeId::of::<[N; 3]>(),
                TypeId::of::<[N; 4]>(),
            ];
            items.contains(&TypeId::of::<T>()).then_some(8 * size_of::<N>())
        }
        let float = width::<T, f16>().or(width::<T, f32>()).or(width::<T, f64>());
        let signed = width::<T, i8>().or(width::<T, i16>()).or(width::<T, i32>()).or(width::<T, i64>());
        float.map(Self::Float).or(signed.map(Self::Signed)).unwrap_or(Self::Bits)
    }
}

impl HostLayout {
    pub fn of<T: Pod>() -> Self {
        Self {
            number: Number::of::<T>(),
            item_name: type_name::<T>(),
            item_bytes: size_of::<T>(),
            pitches: None,
        }
    }

    /// Catches the usual slips: items of the wrong width, or of numbers that the format's channels are not.
    pub fn check_item(&self, operation: &str, element: Element) -> Result<()> {
        let fits = match element {
            Element::Plain(bytes) => self.item_bytes > 0 && (bytes as usize).is_multiple_of(self.item_bytes),
            Element::Texel(format) => {
                let bits = (!format.is_compressed()).then(|| format.bits() as usize);
                let sized = self.item_bytes == 1
                    || self.item_bytes == format.bytes()
                    || bits == Some(8 * self.item_bytes);
                sized
                    && match (self.number, format.encoding()) {
                        (Number::Bits, _) => true,
                        (Number::Float(width), Encoding::Float)
                        | (Number::Signed(width), Encoding::Sint | Encoding::Snorm) => bits == Some(width),
                        _ => false,
                    }
            }
        };
        require!(
            fits,
            operation,
            "item type",
            self.item_name,
            "is not a byte, a channel or a whole element of {element}"
        );
        Ok(())
    }

    fn covering<B: AsRef<[u8]>>(&self, operation: &str, bytes: B, desc: &TextureDesc) -> Result<Host<B>> {
        let host = Arc::new(DeviceInfo::new("host", "", "", DeviceKind::Cpu));
        let window = Window::whole(&Info::texture(&host, desc, Levels::Count(1))?);
        let [row_pitch, slice_pitch] = self.check(operation, bytes.as_ref().len(), &window)?;
        Ok(Host { bytes, row_pitch, slice_pitch, pinned: false })
    }

    /// Checks that `length` bytes hold the window's elements, and returns their row and slice pitch.
    pub fn check(&self, operation: &str, length: usize, window: &Window) -> Result<[usize; 2]> {
        self.check_item(operation, window.element)?;
        let span @ [row, rows, _] = window.span();
        let pitches = check_pitches(operation, span, self.pitches.unwrap_or([row, row * rows]))?;
        let needed = reach(span, pitches);
        let enough = if self.pitches.is_some() { length as u64 >= needed } else { length as u64 == needed };
        let size =
            crate::Extent::new(window.size, if window.size[2] > 1 { 3 } else { window.shape.dimensions() });
        require!(
            enough,
            operation,
            "length in bytes",
            length,
            "is not the {needed} of {size} {}",
            window.element
        );
        Ok(pitches.map(|pitch| pitch as usize))
    }
}
