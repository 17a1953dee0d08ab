//! The public API of the crate `texelle`, on the CPU backend and on whatever other devices are present.

mod across;
mod antialiased;
mod arrays;
mod common;
mod engine;
mod ndarray;
mod refusals;
mod tiled;
