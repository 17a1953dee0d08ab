//! The gradient by a matrix: that by each position, times the centre that it came from, summed in a fixed tree.

use std::array;
use std::sync::OnceLock;

use texelle_core::Result;
use texelle_core::backend::Matrices;
use texelle_core::backend::exact::{Projective, TREE_LEAVES, tree_blocks, tree_sum};

use super::slopes::Slopes;
use super::{Job, Route, put};
use crate::elements::ElementsMut;
use crate::lanes::{Float, LANES, Lanes};
use crate::patch::{Index, Patch, PatchShape};
use crate::positions::{Map, place_in_rows};
use crate::simd::vectorized;
use crate::threads;

/// Something for each element of rows x, y, z and w.
type Rows<T> = [[T; 4]; 4];

impl<R: Float> Job<'_, R> {
    pub(super) fn sum_matrices<P: Float>(&self, mut to: ElementsMut<'_>) -> Result<()> {
        let Route::Warp(warp) = &self.route else { unreachable!("core gives only a warp a matrix") };
        let (map, size, slopes) = (warp.map, self.upstream.size(), Slopes::<P, R>::new(self));
        let [block, step] = tree_blocks(size[1] as u32).map(|[x, y]| [x as usize, y as usize, 1, 1]);
        let counts: Index = array::from_fn(|axis| size[axis].div_ceil(block[axis]));
        let blocks = vec![OnceLock::new(); counts.iter().product()];
        threads::for_tiles(size, block, self.cost(), &|start, size| {
            let index = (0..4).rev().fold(0, |index, axis| index * counts[axis] + start[axis] / block[axis]);
            blocks[index].get_or_init(|| self.sum_block(map, &slopes, (start, size), PatchShape::new(step)));
            Ok(())
        })?;

        let ([columns, rows, _, matrices], axes) = (to.size(), self.adjoint.from.shape().dimensions());
        let each = if matrices == 1 { blocks.len() } else { blocks.len() / size[self.entry_axis] };
        let first = if matrices == 1 { 0 } else { self.adjoint.first_layer.unwrap_or(0) as usize };
        let shape = PatchShape::new([4, 4, 1, 1]);
        for entry in 0..matrices {
            // A tile has only some of the layers.
            let own = entry.checked_sub(first).and_then(|index| blocks.chunks(each).nth(index));
            let sums = sum_blocks(own.unwrap_or_default());
            let (gains, reversed) = match map.mapping.matrices {
                Matrices::One(transform) => (self.adjoint.row_gains(&transform), false),
                Matrices::Host(all) => (self.adjoint.row_gains(&all[entry]), false),
                other => ([1.0; 4], matches!(other, Matrices::Device { reversed: true, .. })),
            };
            let mut values = array::from_fn(|lane| {
                let [x, y] = [0, 1].map(|axis| shape.offset(lane, axis) as usize);
                let row = place_in_rows(y, axes, reversed);
                sums[row][place_in_rows(x, columns - 1, reversed)] * P::of(gains[row])
            });
            let patch = Patch { start: [0, 0, 0, entry], size: [columns, rows, 1, 1], shape };
            put(&mut to, &patch, 0, &mut values, self.adjoint.accumulate);
        }
        Ok(())
    }

    /// The sum over a block. Each lane is a leaf of its tree.
    fn sum_block<P: Float>(
        &self,
        map: &Map<'_>,
        slopes: &Slopes<'_, P, R>,
        (start, size): (Index, Index),
        shape: PatchShape,
    ) -> Rows<P> {
        let (matrix, axes) =
            (map.matrix(map.entry(start)).0.rounded(), self.adjoint.from.shape().dimensions());
        let (mut leaves, mut visitor) = ([[[P::ZERO; LANES]; 4]; 4], slopes.visitor());
        self.with_places(start, shape, &mut |places| {
            for patch in shape.cover(start, size) {
                let (mut gradient, mut texels) = ([[P::ZERO; LANES]; 3], [[0; LANES]; 3]);
                visitor.visit(places, &patch, &mut |visit| slopes.add(&patch, visit, &mut gradient));
                (0..3).for_each(|axis| patch.indices(axis, map.mapping.origin[axis], &mut texels[axis]));
                vectorized!(add_terms::<P>, &matrix, &texels, &gradient[..axes], &mut leaves);
            }
        });
        leaves.map(|row| row.map(tree_sum))
    }
}

/// A position is `n / w`, so its gradient `g` gives `g / w` to the row of `n`, and `−g / w · n / w` to that of `w`.
#[inline(always)]
fn add_terms<P: Float>(
    matrix: &Projective<P>,
    [x, y, z]: &[Lanes<u32>; 3],
    gradient: &[Lanes<P>],
    leaves: &mut Rows<Lanes<P>>,
) {
    let centre = |lane: usize| matrix.centre([x[lane], y[lane], z[lane]]);
    let mut add = |row: usize, lane: usize, factor: P| {
        let [x, y, z] = centre(lane);
        for (leaves, coordinate) in leaves[row].iter_mut().zip([x, y, z, P::ONE]) {
            leaves[lane] = factor.mul_add(coordinate, leaves[lane]);
        }
    };
    let mut by_w = [P::ZERO; LANES];
    for (row, gradient) in gradient.iter().enumerate().take(3) {
        for lane in 0..LANES {
            let (n, w) = (matrix.product(row, centre(lane)).0, matrix.product(3, centre(lane)).0);
            let (by_n, counts) = (gradient[lane] / w, gradient[lane] != P::ZERO);
            by_w[lane] = if counts { (-by_n).mul_add(n / w, by_w[lane]) } else { by_w[lane] };
            add(row, lane, if counts { by_n } else { P::ZERO });
        }
    }
    (0..LANES).for_each(|lane| add(3, lane, by_w[lane]));
}

/// The blocks are dealt out to the leaves of a tree in turn.
fn sum_blocks<P: Float>(blocks: &[OnceLock<Rows<P>>]) -> Rows<P> {
    array::from_fn(|row| {
        array::from_fn(|column| {
            let mut leaves = [P::ZERO; TREE_LEAVES];
            for (index, block) in blocks.iter().filter_map(OnceLock::get).enumerate() {
                leaves[index % TREE_LEAVES] = leaves[index % TREE_LEAVES] + block[row][column];
            }
            tree_sum(leaves)
        })
    })
}
