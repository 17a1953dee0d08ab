//! The choice of a few combinations that hold every pair of values.

use std::cmp::Reverse;

use crate::fixtures::Rng;

/// Which combinations of shape, format, filter and so on are run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Every pair of values, with formats paired by class and each of them present.
    Pairs,
    /// Their whole product.
    Full,
}

/// What a combination contributes to a cover.
#[derive(Clone)]
pub struct Traits<const N: usize, const M: usize> {
    /// Its value of each factor. Every pair of them is covered.
    pub paired: [u8; N],
    /// Keys of further kinds. Every key that occurs is covered.
    pub single: [Option<u16>; M],
}

impl<const N: usize, const M: usize> Traits<N, M> {
    /// A single key forces a combination in whatever else it holds, so it weighs as much as this many pairs.
    const SINGLE: usize = 8;
    const KEYS: usize = (N * N + M) << 16;
    const GREATEST_GAIN: usize = N * N / 2 + M * Self::SINGLE;

    /// Marks its keys as covered or leaves them, and returns the weight of those that were not.
    fn gain(&self, covered: &mut [bool], mark: bool) -> usize {
        let mut is_new = |kind: usize, value: u16| {
            let seen = &mut covered[kind << 16 | usize::from(value)];
            usize::from(!std::mem::replace(seen, *seen || mark))
        };
        let mut gain = 0;
        for a in 0..N {
            for b in 0..a {
                gain += is_new(a * N + b, u16::from_le_bytes([self.paired[a], self.paired[b]]));
            }
        }
        for (kind, key) in self.single.into_iter().enumerate() {
            gain += key.map_or(0, |key| Self::SINGLE * is_new(N * N + kind, key));
        }
        gain
    }
}

impl Coverage {
    /// The combinations to run, in their given order.
    pub(crate) fn choose<T, const N: usize, const M: usize>(
        self,
        all: impl IntoIterator<Item = T>,
        traits: impl Fn(&T) -> Traits<N, M>,
    ) -> Vec<T> {
        let all: Vec<T> = all.into_iter().collect();
        if self == Self::Full {
            return all;
        }
        // Greedy set cover. A gain only ever falls, so combinations wait in a list for the gain they last had.
        let (mut rng, mut chosen) = (Rng::named("cover"), vec![false; all.len()]);
        let mut covered = vec![false; Traits::<N, M>::KEYS];
        let mut waiting = vec![Vec::new(); Traits::<N, M>::GREATEST_GAIN];
        waiting.push(all.iter().map(traits).enumerate().map(|(i, traits)| (rng.next(), i, traits)).collect());
        while let Some(mut best) = waiting.pop().filter(|_| !waiting.is_empty()) {
            best.sort_by_key(|&(order, ..)| Reverse(order));
            for (order, i, traits) in best {
                if let Some(later) = waiting.get_mut(traits.gain(&mut covered, false)) {
                    later.push((order, i, traits));
                } else {
                    traits.gain(&mut covered, true);
                    chosen[i] = true;
                }
            }
        }
        all.into_iter()
            .zip(chosen)
            .filter_map(|(combination, chosen)| chosen.then_some(combination))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use itertools::{Itertools, iproduct};

    use super::*;

    #[test]
    fn few_combinations_hold_every_pair_and_key() {
        let all = iproduct!(0..5, 0..4, 0..4, 0..3).map(<[u8; 4]>::from).filter(|row| row[..2] != [0, 0]);
        let chosen = Coverage::Pairs.choose(all.clone(), |&paired| Traits {
            paired,
            single: [(paired == [1, 2, 3, 0]).then_some(0)],
        });
        for (row, [a, b]) in iproduct!(all, (0..4usize).array_combinations()) {
            assert!(chosen.iter().any(|held| (held[a], held[b]) == (row[a], row[b])), "{row:?}");
        }
        assert!(chosen.contains(&[1, 2, 3, 0]) && chosen.len() < 30, "{chosen:?}");
    }
}
