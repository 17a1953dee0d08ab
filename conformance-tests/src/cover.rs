//! The choice of a few combinations that hold every pair of values.

use std::collections::BinaryHeap;

use fnv::FnvHashSet;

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
pub struct Traits<const N: usize, const M: usize> {
    /// Its value of each factor. Every pair of them is covered.
    pub paired: [u8; N],
    /// Keys of further kinds. Every key that occurs is covered.
    pub single: [Option<u16>; M],
}

impl<const N: usize, const M: usize> Traits<N, M> {
    fn keys(&self) -> impl Iterator<Item = [u8; 4]> {
        let pairs = (0..N).flat_map(|a| (0..a).map(move |b| (a, b)));
        let pairs = pairs.map(|(a, b)| [a as u8, b as u8, self.paired[a], self.paired[b]]);
        let singles =
            self.single.iter().zip(0..).filter_map(|(key, kind)| Some((kind, (*key)?.to_le_bytes())));
        pairs.chain(singles.map(|(kind, [low, high])| [kind, kind, low, high]))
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
        // Greedy set cover. A gain only ever falls, so a stale one is an upper bound, checked when it is on top.
        // Single keys weigh most, since they force a combination in whatever else it holds.
        let (mut rng, mut covered, mut chosen) =
            (Rng::named("cover"), FnvHashSet::default(), vec![false; all.len()]);
        let mut heap: BinaryHeap<_> = (0..all.len()).map(|i| (u32::MAX, rng.next(), i)).collect();
        while let Some((bound, order, i)) = heap.pop() {
            let traits = traits(&all[i]);
            let new = traits.keys().filter(|key| !covered.contains(&u32::from_le_bytes(*key)));
            match new.map(|key| if key[0] == key[1] { 8 } else { 1 }).sum() {
                0 => {}
                gain if gain < bound => heap.push((gain, order, i)),
                _ => {
                    covered.extend(traits.keys().map(u32::from_le_bytes));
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
