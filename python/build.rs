//! Lets the module link on macOS without Python's library, as it does elsewhere.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
