//! Why a case failed.

use std::any::Any;

use serde::{Deserialize, Serialize};

use crate::oracle::{Allowed, Interval};

/// The result of a case, or of a step of one.
pub type Check<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub picture: Option<Picture>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), picture: None }
    }

    pub fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text =
            payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Self::new(format!("panicked: {}", text.unwrap_or("with no message")))
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error.to_string())
    }
}

/// Fails the case with this message unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::failure::Failure::new(format!($($message)+)));
        }
    };
}

/// Fails the case unless a value is the right one.
macro_rules! ensure_eq {
    ($got:expr, $right:expr) => {
        let (got, right) = (&$got, &$right);
        $crate::failure::ensure!(got == right, "`{}` is {got:?}, not {right:?}", stringify!($got));
    };
}

pub(crate) use {ensure, ensure_eq};

/// Three panels of one size, as RGB bytes: the results, the right results, and where they differ.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Picture {
    pub width: u32,
    pub panels: [Vec<u8>; 3],
}

impl Picture {
    /// The most texels along each side of a panel.
    const SIDE: usize = 64;

    /// Draws the part around texel `wrong` of results in rows of `width`.
    pub fn new(got: &[[f64; 4]], allowed: &[Allowed], channels: usize, width: usize, wrong: usize) -> Self {
        let width = if width == got.len() { width.isqrt() } else { width };
        let around = |at: usize, n: usize| (0..n).skip(at.saturating_sub(Self::SIDE / 2)).take(Self::SIDE);
        let (columns, rows) =
            (around(wrong % width, width), around(wrong / width, got.len().div_ceil(width)));
        let shown: Vec<usize> = rows.flat_map(|y| columns.clone().map(move |x| x + y * width)).collect();

        let colours = if channels == 1 { [0; 3] } else { [0, 1, 2.min(channels - 1)] };
        let right = shown.iter().filter_map(|&i| allowed.get(i)).flat_map(|texel| colours.map(|c| texel[c]));
        let range = right.filter(|value| value.is_finite()).fold(Interval::EMPTY, Interval::union);
        let shade = |value: f64| (255.0 * (value - range.lo) / range.width()) as u8;
        let panel = |pixel: &dyn Fn(usize) -> [u8; 3]| {
            shown.iter().flat_map(|&i| if i < got.len() { pixel(i) } else { [0; 3] }).collect()
        };
        let is_right = |i: usize| (0..channels).all(|c| allowed[i][c].contains(got[i][c]));
        let panels = [
            panel(&|i| colours.map(|c| shade(got[i][c]))),
            panel(&|i| colours.map(|c| shade(allowed[i][c].middle()))),
            panel(&|i| if is_right(i) { [225; 3] } else { [200, 30, 30] }),
        ];
        Self { width: columns.count() as u32, panels }
    }
}
