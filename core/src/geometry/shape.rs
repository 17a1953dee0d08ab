//! The seven shapes of a texture, and the faces of a cube.

use std::fmt::{self, Display};

/// How a texture's texels are arranged, and so which coordinates sample it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shape {
    /// A line.
    D1,
    /// An image.
    D2,
    /// A volume, filtered along all three axes.
    D3,
    /// Layers of lines.
    D1Array,
    /// Layers of images. Layers are never filtered.
    D2Array,
    /// Six square faces, sampled by direction.
    Cube,
    /// Layers of cubes.
    CubeArray,
}

impl Shape {
    /// Every shape.
    pub const ALL: &[Self] =
        &[Self::D1, Self::D2, Self::D3, Self::D1Array, Self::D2Array, Self::Cube, Self::CubeArray];

    /// Returns the number of axes of one layer or face.
    pub const fn dimensions(self) -> usize {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D2 | Self::D2Array | Self::Cube | Self::CubeArray => 2,
            Self::D3 => 3,
        }
    }

    /// Returns how many numbers make a position, not counting the layer. A cube takes three: a direction.
    pub const fn coordinates(self) -> usize {
        if self.is_cube() { 3 } else { self.dimensions() }
    }

    /// Returns whether the shape has layers.
    pub const fn is_array(self) -> bool {
        matches!(self, Self::D1Array | Self::D2Array | Self::CubeArray)
    }

    /// Returns whether the shape is a cube or an array of cubes.
    pub const fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::CubeArray)
    }

    /// Returns the number of faces in a layer: six for a cube, and otherwise one.
    pub const fn faces(self) -> u32 {
        if self.is_cube() { 6 } else { 1 }
    }

    /// Returns the name in lower case, such as `2d-array`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::D1 => "1d",
            Self::D2 => "2d",
            Self::D3 => "3d",
            Self::D1Array => "1d-array",
            Self::D2Array => "2d-array",
            Self::Cube => "cube",
            Self::CubeArray => "cube-array",
        }
    }

    /// Returns the shape with this many axes, and no layers or faces.
    pub(crate) const fn plain(dimensions: usize) -> Self {
        match dimensions {
            1 => Self::D1,
            2 => Self::D2,
            _ => Self::D3,
        }
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name().replace('d', "D").replace('-', " "))
    }
}

/// A face of a cube, in storage order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Face {
    /// +X.
    PositiveX,
    /// −X.
    NegativeX,
    /// +Y.
    PositiveY,
    /// −Y.
    NegativeY,
    /// +Z.
    PositiveZ,
    /// −Z.
    NegativeZ,
}

impl Face {
    /// The faces in storage order.
    pub const ALL: [Self; 6] = [
        Self::PositiveX,
        Self::NegativeX,
        Self::PositiveY,
        Self::NegativeY,
        Self::PositiveZ,
        Self::NegativeZ,
    ];
}
