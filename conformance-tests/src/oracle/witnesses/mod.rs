//! The oracle, held to programs that owe nothing to Texelle. They run with `cargo test -- --ignored`.

mod gl;
mod mesa;
mod scipy;
