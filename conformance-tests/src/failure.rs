//! Why a case failed.

use std::any::Any;
use std::cell::Cell;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::iproduct;
use serde::{Deserialize, Serialize};

use crate::oracle::{Allowed, Interval};

/// The result of a case, or of a step of one.
pub type Check<T = ()> = Result<T, Failure>;

thread_local! {
    /// Whether this thread is in [`Case::rehearse`](crate::Case::rehearse), where no result counts as wrong.
    pub static REHEARSING: Cell<bool> = const { Cell::new(false) };
}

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
        if !holds && !$crate::failure::REHEARSING.get() {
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

/// A PNG in base64, of three panels: the results, the right results, and where they differ.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Picture(pub String);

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
        let is_right = |i: usize| (0..channels).all(|c| allowed[i][c].contains(got[i][c]));
        let pixel = |panel: usize, i: usize| match panel {
            _ if i >= got.len() => [0; 3],
            0 => colours.map(|c| shade(got[i][c])),
            1 => colours.map(|c| shade(allowed[i][c].middle())),
            _ if is_right(i) => [225; 3],
            _ => [200, 30, 30],
        };
        let width = columns.count();
        let pixels = iproduct!(shown.chunks(width), 0..3)
            .flat_map(|(row, panel)| row.iter().flat_map(move |&i| pixel(panel, i)));
        Self::encode(3 * width, &pixels.collect::<Vec<u8>>()).expect("a small picture encodes into memory")
    }

    fn encode(width: usize, rgb: &[u8]) -> Result<Self, png::EncodingError> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width as u32, (rgb.len() / 3 / width) as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header()?.write_image_data(rgb)?;
        Ok(Self(BASE64_STANDARD.encode(file)))
    }
}
