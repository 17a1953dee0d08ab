//! An operation on other resources than its own, for a backend that hands work to another.

use super::Op;
use super::adjoint::Places;
use super::map::{Mapping, Matrices};
use super::operand::Operand;
use crate::array::{Memory, Strided};
use crate::{Source, Target};

type Move<'m, 'a> = &'m mut dyn FnMut(Source<'a>) -> Source<'a>;

impl<'a> Op<'a> {
    /// Replaces each of its [`sources`](Self::sources) and [`targets`](Self::targets), as by [`Source::on`].
    pub fn relocate(&mut self, mut change: impl FnMut(Source<'a>) -> Source<'a>) {
        let change: Move<'_, 'a> = &mut change;
        match self {
            Self::Read { from: texels, .. }
            | Self::Write { to: Target(texels), .. }
            | Self::Fill { to: Target(texels), .. }
            | Self::Generate { chain: Target(texels), .. } => *texels = change(*texels),
            Self::Copy { from, to } | Self::Convert { from, to } => {
                (*from, to.0) = (change(*from), change(to.0));
            }
            Self::Rearrange { from, to, .. } | Self::Separable { from, to, .. } => {
                operands([from, to], change)
            }
            Self::Sample { from, points, to, .. } => operands([from, points, to], change),
            Self::Warp { from, mapping, to, .. } => {
                operands([from, to], change);
                map(mapping, change);
            }
            Self::Backward(adjoint) => {
                operands([&mut adjoint.from, &mut adjoint.upstream], change);
                operands(adjoint.to_source.iter_mut().chain(&mut adjoint.to_places), change);
                adjoint.to_matrix.iter_mut().for_each(|matrices| array(matrices, change));
                match &mut adjoint.places {
                    Places::Points { points, .. } => operands([points], change),
                    Places::Map(mapping) => map(mapping, change),
                }
            }
        }
    }
}

fn operands<'o, 'a: 'o>(operands: impl IntoIterator<Item = &'o mut Operand<'a>>, change: Move<'_, 'a>) {
    for operand in operands {
        match operand {
            Operand::Texels(texels) => *texels = change(*texels),
            Operand::Array(strided) => array(strided, change),
        }
    }
}

fn array<'a>(array: &mut Strided<'a>, change: Move<'_, 'a>) {
    if let Memory::Volume(volume) = &mut array.memory {
        *volume = change(*volume);
    }
}

fn map<'a>(mapping: &mut Mapping<'a>, change: Move<'_, 'a>) {
    operands(&mut mapping.field, change);
    if let Matrices::Device { array: matrices, .. } = &mut mapping.matrices {
        array(matrices, change);
    }
}
