//! The rules that `resize`, `prefilter` and their backward passes share.

use super::operand::Operand;
use super::sampling::{check_ends, may_widen, working_precision};
use super::{Op, Operation};
use crate::error::require;
use crate::separable::{Alpha, Line, Method, Separable};
use crate::{Error, Extent, Precision, Result, SamplerDesc, Scalar};

/// A sum of more terms than this is taken in `f64`: in `f32` the last of them would be lost.
const MOST_SINGLE_TAPS: u64 = 1 << 13;

impl Operation<'_> {
    /// Makes the backward pass of a resize or a prefilter add to what its target holds, rather than overwrite it.
    ///
    /// It fails for any other operation, or if the target is a texture.
    pub fn accumulate(mut self) -> Result<Self> {
        let Op::Separable { plan: plan @ Separable { method: Method::Sum, .. }, to, .. } = &mut self.0 else {
            let limit = "is not the backward pass of a resize or a prefilter";
            return Err(Error::invalid("accumulate", "operation", self.0.name(), limit));
        };
        if let Operand::Texels(texels) = *to {
            let layered = plan.entries > 1;
            let array = crate::array::Strided::of_window(texels, to.scalar().unwrap_or(Scalar::F32), layered);
            let is_volume = texels.info().storage != crate::Storage::Opaque;
            require!(
                is_volume,
                plan.name,
                "target",
                texels.info().named(),
                "is a texture, which cannot be added to"
            );
            *to = Operand::Array(array?);
        }
        plan.accumulates = true;
        Ok(self)
    }
}

/// The size of each entry of an operand, and how many there are. Beside a source of fewer than three axes, the z of
/// texels counts entries.
pub(super) fn entries(operand: &Operand<'_>, dimensions: usize) -> ([u32; 3], u32) {
    match (operand, operand.size()) {
        (Operand::Texels(_), [width, height, layers]) if dimensions < 3 => ([width, height, 1], layers),
        (_, size) => (size, operand.batch()),
    }
}

/// A separable operation that is yet to be checked against its two ends.
pub(super) struct Draft {
    pub name: &'static str,
    /// The axes of the source of the forward operation.
    pub dimensions: usize,
    pub lines: [Line; 3],
    pub origin: [u32; 3],
    pub method: Method,
    pub alpha: Alpha,
}

impl Draft {
    /// The transpose, from the gradient by this one's output to the gradient by its source.
    pub fn backward<'a>(
        self,
        upstream: Operand<'a>,
        sampler: &SamplerDesc,
        to: Operand<'a>,
    ) -> Result<Operation<'a>> {
        let (name, upstream) = (self.name, upstream.first_level());
        require!(self.method != Method::Vote, name, "filter", "Label", "has no gradient");
        require!(
            !sampler.straight_alpha,
            name,
            "straight_alpha",
            true,
            "has no gradient: multiply by alpha first"
        );
        let whole = self.origin == [0; 3] && upstream.frame().is_none();
        require!(whole, name, "upstream gradient", "a tile or a spline", "is not all of a plain image");
        if let Operand::Texels(texels) = upstream {
            texels.format(name)?;
        }
        let floats = to.scalar().is_some_and(|scalar| !scalar.is_integer());
        require!(floats, name, "target", "of integers or codes", "cannot hold a gradient, which is floats");
        let (given, wanted) = (upstream.channels(), to.channels());
        require!(given == wanted, name, "upstream's channel count", given, "is not the target's {wanted}");
        let lines = self.lines.map(Line::transposed);
        Self { lines, method: Method::Sum, alpha: Alpha::Plain, ..self }.checked(upstream, sampler, to)
    }

    pub fn checked<'a>(
        self,
        from: Operand<'a>,
        sampler: &SamplerDesc,
        to: Operand<'a>,
    ) -> Result<Operation<'a>> {
        let Self { name, dimensions, lines, origin, method, alpha } = self;
        let ((stored, given), (size, wanted)) = (entries(&from, dimensions), entries(&to, dimensions));
        require!(given == wanted, name, "source's entries or layers", given, "are not the target's {wanted}");
        // The gradient through an empty output is zero.
        check_ends(name, if method == Method::Sum && from.is_empty() { &to } else { &from }, &to, [0; 3])?;
        let moves = matches!(method, Method::Move | Method::Vote);
        let long = lines.iter().any(|line| line.taps() > MOST_SINGLE_TAPS) && !moves;
        let double = long && may_widen(&from, sampler.precision)
            || working_precision(&from, sampler.precision, moves, &to) == Precision::Double;
        let plan = Separable {
            name,
            lines: lines.map(|line| line.in_doubles(double)),
            origin,
            size,
            source_origin: from.frame().map_or([0; 3], |frame| frame.origin),
            entries: wanted,
            channels: if alpha == Alpha::Plain {
                from.channels().min(to.channels())
            } else {
                from.channels()
            },
            border: sampler.border,
            method,
            alpha,
            double,
            accumulates: false,
        };
        if !to.is_empty() {
            check_reach(&plan, stored)?;
        }
        Operation::checked(Op::Separable { from, plan, to })
    }
}

/// Checks that a source of the size `stored` holds all that is read.
fn check_reach(plan: &Separable, stored: [u32; 3]) -> Result<()> {
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        let (line, rows) = (&plan.lines[axis], plan.rows(axis, 0..plan.size[axis]));
        require!(
            stored[axis] >= line.columns()
                || line.reads_within(rows.clone(), plan.source_origin[axis], stored[axis]),
            plan.name,
            "source tile",
            format_args!("{} at {:?}", Extent::new(stored, 3), plan.source_origin),
            "lacks texels that are read along {name}: {:?}",
            line.reach(rows)
        );
    }
    Ok(())
}

/// Checks that a tile of `size` at `origin` lies in the whole output.
pub(super) fn check_tile(name: &str, origin: [u32; 3], size: [u32; 3], whole: [u32; 3]) -> Result<()> {
    require!(
        (0..3).all(|axis| origin[axis].saturating_add(size[axis]) <= whole[axis]),
        name,
        "target",
        format_args!("{} at {origin:?}", Extent::new(size, 3)),
        "is not a part of the whole output's {}",
        Extent::new(whole, 3)
    );
    Ok(())
}
