//! The method of Broyden, Fletcher, Goldfarb and Shanno, which learns a function's curvature from its gradients.

use std::array::from_fn;

use anyhow::Result;

fn dot<const N: usize>(a: &[f64; N], b: &[f64; N]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// A search for a minimum. What it has learnt of one function speeds it on the next, if that is similar.
pub struct Search<const N: usize> {
    /// The best place so far.
    pub x: [f64; N],
    /// The guess at the inverse of the curvature.
    inverse: [[f64; N]; N],
}

impl<const N: usize> Search<N> {
    pub fn starting_at(x: [f64; N]) -> Self {
        Self { x, inverse: from_fn(|i| from_fn(|j| f64::from(i == j))) }
    }

    /// Goes downhill until a step is shorter than `tolerance`. `function` gives a value and its gradient.
    pub fn minimise(
        &mut self,
        tolerance: f64,
        mut function: impl FnMut(&[f64; N]) -> Result<(f64, [f64; N])>,
    ) -> Result<()> {
        let Self { x, inverse } = self;
        let (mut value, mut gradient) = function(x)?;
        for _ in 0..200 {
            let mut step = inverse.map(|row| -dot(&row, &gradient));
            let (next_value, next_gradient) = loop {
                if dot(&step, &step).max(0.0) < tolerance * tolerance {
                    return Ok(());
                }
                match function(&from_fn(|i| x[i] + step[i]))? {
                    next if next.0 < value => break next,
                    _ => step = step.map(|part| part / 2.0),
                }
            };
            let change = from_fn(|i| next_gradient[i] - gradient[i]);
            let (curvature, guess) = (dot(&step, &change), inverse.map(|row| dot(&row, &change)));
            if curvature > 0.0 {
                let weight = 1.0 + dot(&change, &guess) / curvature;
                let update =
                    |i: usize, j: usize| weight * step[i] * step[j] - guess[i] * step[j] - step[i] * guess[j];
                *inverse = from_fn(|i| from_fn(|j| inverse[i][j] + update(i, j) / curvature));
            }
            (*x, value, gradient) = (from_fn(|i| x[i] + step[i]), next_value, next_gradient);
        }
        Ok(())
    }
}
