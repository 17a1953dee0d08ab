//! The Rust types that a kernel can be given, and what they are called on the device.

use std::fmt::{self, Display};

use bytemuck::Pod;

/// A Rust type that a kernel can be given, because the dialect has a type with the same contents.
///
/// Numbers map to their C names, `[f32; 3]` to `float3`, and `[[f32; 4]; 3]` to the matrix `float3x4`.
/// Other arrays become structs with one field, `at`. Declare a struct with [`kernel_struct!`](crate::kernel_struct).
pub trait KernelType: Pod {
    /// The numbers that the type is made of. A kernel is refused if they do not add up to its size.
    const TYPE: Type;
}

/// The description of a [`KernelType`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// A number, by its name in the dialect and its bytes.
    Number(&'static str, usize),
    /// An array: a vector, a matrix, or neither.
    Array(&'static Type, usize),
    /// A struct without padding, by its name and its fields in order.
    Struct(&'static str, &'static [(&'static str, Type)]),
}

impl Type {
    /// Returns the type's size, which is the same on the host and in device memory.
    pub const fn bytes(&self) -> usize {
        match *self {
            Self::Number(_, bytes) => bytes,
            Self::Array(item, count) => item.bytes().saturating_mul(count),
            Self::Struct(_, mut fields) => {
                let mut bytes = 0;
                while let [(_, field), rest @ ..] = fields {
                    (bytes, fields) = (field.bytes().saturating_add(bytes), rest);
                }
                bytes
            }
        }
    }

    /// Returns the size of the type's widest number, to which it is aligned in device memory.
    pub fn alignment(&self) -> usize {
        match *self {
            Self::Number(_, bytes) => bytes,
            Self::Array(item, _) => item.alignment(),
            Self::Struct(_, fields) => fields.iter().map(|(_, field)| field.alignment()).fold(1, usize::max),
        }
    }

    /// Whether a number, or an array of them, is of `float`s; `None` for a struct.
    pub(crate) fn is_float(&self) -> Option<bool> {
        match *self {
            Self::Number(name, _) => Some(name == "float"),
            Self::Array(item, _) => item.is_float(),
            Self::Struct(..) => None,
        }
    }

    /// Returns whether the type is a vector: two to four numbers of at most 32 bits.
    pub fn is_vector(&self) -> bool {
        matches!(self, Self::Array(Self::Number(_, ..=4), 2..=4))
    }

    /// Returns whether the type is a matrix: two to four rows, each a vector of floats.
    pub fn is_matrix(&self) -> bool {
        matches!(self, Self::Array(Self::Array(Self::Number("float", _), 2..=4), 2..=4))
    }
}

/// Its name in the dialect.
impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Number(name, _) | Self::Struct(name, _) => f.write_str(name),
            Self::Array(Self::Array(_, columns), rows) if self.is_matrix() => {
                write!(f, "float{rows}x{columns}")
            }
            Self::Array(item, count) if self.is_vector() => write!(f, "{item}{count}"),
            Self::Array(item, count) => write!(f, "{item}_{count}"),
        }
    }
}

macro_rules! numbers {
    ($($rust:ty => $name:literal),*) => {$(
        impl KernelType for $rust {
            const TYPE: Type = Type::Number($name, size_of::<$rust>());
        }
    )*

        /// The numbers that the dialect has.
        pub(super) const NUMBERS: &[Type] = &[$(<$rust>::TYPE),*];
    };
}
numbers! {
    i8 => "char", u8 => "uchar", i16 => "short", u16 => "ushort", i32 => "int", u32 => "uint",
    i64 => "tx_i64", u64 => "tx_u64", f32 => "float", f64 => "double"
}

impl<T: KernelType, const N: usize> KernelType for [T; N] {
    const TYPE: Type = Type::Array(&T::TYPE, N);
}

/// Declares a struct that kernels can take, under the same name and with the same fields.
///
/// The struct is `#[repr(C)]`, `Copy` and `Pod`, and one with padding does not compile. Texelle
/// converts between its layout and the device's, so a `[f32; 3]` is 12 bytes on every backend.
///
/// ```
/// texelle_core::kernel_struct! {
///     /// A pinhole camera.
///     #[derive(Debug)]
///     pub struct Camera {
///         pub eye: [f32; 3],
///         pub focal_length: f32,
///     }
/// }
/// ```
///
/// ```compile_fail
/// texelle_core::kernel_struct! { struct Padded { flag: u8, value: f32 } }
/// ```
///
/// ```compile_fail,E0026
/// texelle_core::kernel_struct! { struct Gap { value: f32, half: u16, #[cfg(any())] rest: u16 } }
/// ```
#[macro_export]
macro_rules! kernel_struct {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $type:ty),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        $vis struct $name {
            $($(#[$field_meta])* $field_vis $field: $type),+
        }

        const _: () = assert!(
            ::core::mem::size_of::<$name>() == 0 $(+ ::core::mem::size_of::<$type>())+,
            concat!("`", stringify!($name), "` has padding: reorder its fields, or add fields to fill the gaps"),
        );

        // A field that `cfg` has taken away must not count as filling a gap.
        const _: fn($name) = |$name { $($field: _),+ }| {};

        // SAFETY: every field is a `KernelType`, so `Pod`, and zeros are a valid `Pod`.
        unsafe impl $crate::bytemuck::Zeroable for $name {}
        // SAFETY: it is `repr(C)`, its fields are `Pod`, and the assertion above rules out padding.
        unsafe impl $crate::Pod for $name {}

        impl $crate::KernelType for $name {
            const TYPE: $crate::backend::Type = $crate::backend::Type::Struct(
                stringify!($name),
                &[$((stringify!($field), <$type as $crate::KernelType>::TYPE)),+],
            );
        }
    };
}
