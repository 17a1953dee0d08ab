//! Portable kernels as plain data. Backends compile them; `docs/kernels.md` describes the dialect.

mod call;
mod launch;
mod splat;
mod text;
mod types;

use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use call::{Arg, Call};
pub use launch::Launch;
pub use splat::Splat;
pub use types::{KernelType, Type};

use crate::Result;
use crate::error::require;

/// A kernel that runs on every GPU backend: named bindings, and a body in Texelle's dialect of C.
///
/// It belongs to no device. Each compiles it at first launch, for the shapes, formats and filters it
/// is given, and caches the result in memory and on disk.
///
/// ```
/// use texelle_core::{Device, Kernel, PitchedVolume, Result};
///
/// fn brighten<D: Device>(device: &D, image: &D::Texture, linear: &D::Sampler, out: &mut D::Volume) -> Result<()> {
///     let kernel = Kernel::builder("brighten")
///         .sampled("image")
///         .output("out")
///         .scalar::<f32>("gain")
///         .body("tx_store(out, tx_id, gain * tx_sample(image, make_float2(tx_id.x + 0.5f, tx_id.y + 0.5f)));")
///         .build()?;
///     let extent = out.extent();
///     let launch = device.launch(&kernel).sampled("image", image, linear).output("out", out).scalar("gain", 2.0f32);
///     // SAFETY: the body touches memory through `tx_` functions alone.
///     unsafe { launch.run(extent) }
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Kernel(Arc<KernelDesc>);

/// A [`Kernel`] as a backend sees it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelDesc {
    /// A number that no other kernel of this process has.
    pub id: u64,
    /// Its name, an identifier.
    pub name: String,
    /// Its bindings. Their names are distinct identifiers.
    pub bindings: Vec<(String, Binding)>,
    /// Source that goes before the entry point.
    pub helpers: String,
    /// The source of the entry point.
    pub body: String,
    /// The shape of its groups, if it has chosen one.
    pub group: Option<[u32; 3]>,
    /// Whether its source mentions `tx_load_run` or `tx_store_run`, whose speed depends on alignment.
    #[doc(hidden)]
    pub moves_runs: bool,
}

impl KernelDesc {
    /// Whether the helpers or the body use this name. Comments and literals do not count.
    pub fn mentions(&self, name: &str) -> bool {
        text::has_name(&self.helpers, name) || text::has_name(&self.body, name)
    }
}

/// The kind of a kernel's binding; [`KernelBuilder`] explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is explained at the builder's method of the same name")]
pub enum Binding {
    Sampled,
    Output,
    Splat,
    Table,
    Array(Type),
    ArrayMut(Type),
    SmallArray(Type, usize),
    Scalar(Type),
    Constant(Type),
}

impl Binding {
    /// The type of its values, if it is typed.
    pub(crate) fn value_type(&self) -> Option<&Type> {
        match self {
            Self::Array(t)
            | Self::ArrayMut(t)
            | Self::SmallArray(t, _)
            | Self::Scalar(t)
            | Self::Constant(t) => Some(t),
            Self::Sampled | Self::Output | Self::Splat | Self::Table => None,
        }
    }
}

impl Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sampled => f.write_str("a sampled source"),
            Self::Output => f.write_str("an output"),
            Self::Splat => f.write_str("a splat target"),
            Self::Table => f.write_str("a table"),
            Self::Array(t) => write!(f, "a read-only array of {t}"),
            Self::ArrayMut(t) => write!(f, "a writable array of {t}"),
            Self::SmallArray(t, count) => write!(f, "a small array of {count} {t}"),
            Self::Scalar(t) => write!(f, "a scalar {t}"),
            Self::Constant(t) => write!(f, "a constant {t}"),
        }
    }
}

impl Kernel {
    /// The most bindings of a kernel.
    pub const MAX_BINDINGS: usize = 24;
    /// The most bytes in all of a kernel's scalars and constants.
    pub const MAX_SCALAR_BYTES: usize = 512;
    /// The most bytes in all of a kernel's small arrays.
    pub const MAX_SMALL_ARRAY_BYTES: usize = 2048;

    /// Starts to declare a kernel. Its name, an identifier, shows in errors and profilers.
    pub fn builder(name: impl Into<String>) -> KernelBuilder {
        let (helpers, body) = Default::default();
        KernelBuilder {
            desc: KernelDesc {
                id: 0,
                name: name.into(),
                bindings: Vec::new(),
                helpers,
                body,
                group: None,
                moves_runs: false,
            },
            mismatch: None,
        }
    }

    /// Its name, bindings and source.
    #[doc(hidden)]
    pub fn desc(&self) -> &KernelDesc {
        &self.0
    }
}

/// Declares a [`Kernel`]. Each binding is a variable of that name in the body.
#[derive(Clone, Debug)]
#[must_use]
pub struct KernelBuilder {
    desc: KernelDesc,
    /// A type whose description is not its size.
    mismatch: Option<(Type, usize)>,
}

impl KernelBuilder {
    fn bind(mut self, name: &str, binding: Binding) -> Self {
        self.desc.bindings.push((name.to_owned(), binding));
        self
    }

    fn bind_typed<T: KernelType>(mut self, name: &str, binding: impl FnOnce(Type) -> Binding) -> Self {
        if T::TYPE.bytes() != size_of::<T>() || size_of::<T>() == 0 {
            self.mismatch = Some((T::TYPE, size_of::<T>()));
        }
        self.bind(name, binding(T::TYPE))
    }

    /// Declares a texture, mip chain, spline or view with its sampler, for `tx_sample` and `tx_load`.
    pub fn sampled(self, name: &str) -> Self {
        self.bind(name, Binding::Sampled)
    }

    /// Declares a texture, level or view of texels, for `tx_store`.
    pub fn output(self, name: &str) -> Self {
        self.bind(name, Binding::Output)
    }

    /// Declares a [`Splat`] target with a sampler, for `tx_splat`, which adds a value to the texels that a sample
    /// would read, with the same weights.
    pub fn splat(self, name: &str) -> Self {
        self.bind(name, Binding::Splat)
    }

    /// Declares a [`Table`](crate::Table), whose `tx_entry` is sampled like any source.
    pub fn table(self, name: &str) -> Self {
        self.bind(name, Binding::Table)
    }

    /// Declares a view of `T`s, for `tx_get`.
    pub fn array<T: KernelType>(self, name: &str) -> Self {
        self.bind_typed::<T>(name, Binding::Array)
    }

    /// Declares a view of `T`s, for `tx_get`, `tx_set` and `tx_atomic_add`.
    pub fn array_mut<T: KernelType>(self, name: &str) -> Self {
        self.bind_typed::<T>(name, Binding::ArrayMut)
    }

    /// Declares `count` values that each launch copies from the host to constant memory, for `tx_get`.
    pub fn small_array<T: KernelType>(self, name: &str, count: usize) -> Self {
        self.bind_typed::<T>(name, |item| Binding::SmallArray(item, count))
    }

    /// Declares a number, vector, matrix or struct that is passed by value.
    pub fn scalar<T: KernelType>(self, name: &str) -> Self {
        self.bind_typed::<T>(name, Binding::Scalar)
    }

    /// Declares an `i32`, `u32` or `f32` that is known at compile time: a macro, which helpers and `#if` see too.
    /// The kernel is compiled again for each value.
    pub fn constant<T: KernelType>(self, name: &str) -> Self {
        self.bind_typed::<T>(name, Binding::Constant)
    }

    /// Adds functions and macros for the body to use.
    pub fn helpers(mut self, source: &str) -> Self {
        self.desc.helpers.push_str(source);
        self.desc.helpers.push('\n');
        self
    }

    /// Sets the statements that each thread runs.
    pub fn body(mut self, source: &str) -> Self {
        source.clone_into(&mut self.desc.body);
        self
    }

    /// Fixes the shape of a group of threads. Without it, Texelle picks one for the launch's extent.
    pub fn group(mut self, group: [u32; 3]) -> Self {
        self.desc.group = Some(group);
        self
    }

    /// Checks the declaration, and returns the kernel. Each device compiles the source later.
    ///
    /// It fails if a name is not an identifier, is reserved or is used twice, if a type does not suit its binding,
    /// or if the bindings are past one of [`Kernel`]'s limits.
    pub fn build(self) -> Result<Kernel> {
        static KERNELS: AtomicU64 = AtomicU64::new(0);
        let Self { desc, mismatch } = self;
        let operation = format_args!("build kernel {:?}", desc.name);
        check_identifier(operation, &desc.name)?;
        if let Some((described, bytes)) = mismatch {
            let limit = format_args!(
                "describes {} bytes and has {bytes}, which must be equal and not 0",
                described.bytes()
            );
            return Err(crate::Error::invalid(operation, "type", described, limit));
        }
        let (count, most) = (desc.bindings.len(), Kernel::MAX_BINDINGS);
        require!(count <= most, operation, "binding count", count, "is over the limit of {most}");

        let (mut scalars, mut small_arrays) = (0usize, 0usize);
        for (index, (name, binding)) in desc.bindings.iter().enumerate() {
            check_identifier(operation, name)?;
            let name_is_new = desc.bindings[..index].iter().all(|(earlier, _)| earlier != name);
            require!(name_is_new, operation, "binding", format_args!("{name:?}"), "is declared twice");
            binding.value_type().map_or(Ok(()), |value| check_type(operation, value))?;
            match binding {
                Binding::Scalar(value) => scalars += value.bytes(),
                Binding::Constant(value) => {
                    let simple = matches!(value, Type::Number("int" | "uint" | "float", _));
                    require!(
                        simple,
                        operation,
                        format_args!("constant {name:?} of type"),
                        value,
                        "is not an i32, u32 or f32"
                    );
                    scalars += value.bytes();
                }
                Binding::SmallArray(item, count) => {
                    require!(
                        *count > 0,
                        operation,
                        format_args!("length of {name:?}"),
                        count,
                        "is under the least of 1"
                    );
                    small_arrays = small_arrays.saturating_add(item.bytes().saturating_mul(*count));
                }
                _ => {}
            }
        }
        let most = Kernel::MAX_SCALAR_BYTES;
        require!(
            scalars <= most,
            operation,
            "bytes of scalars",
            scalars,
            "is over the limit of {most}: use an array"
        );
        let most = Kernel::MAX_SMALL_ARRAY_BYTES;
        require!(
            small_arrays <= most,
            operation,
            "bytes of small arrays",
            small_arrays,
            "is over the limit of {most}: use an array"
        );
        // Compiled kernels are cached by their text, which would not show that an included file has changed.
        if let Some(directive) =
            text::file_directive(&desc.helpers).or_else(|| text::file_directive(&desc.body))
        {
            let limit = "reads a file, which a kernel cannot: pass the file's text to `helpers`";
            return Err(crate::Error::invalid(operation, "directive", format_args!("#{directive}"), limit));
        }
        let moves_runs = desc.mentions("tx_load_run") || desc.mentions("tx_store_run");
        Ok(Kernel(Arc::new(KernelDesc { id: KERNELS.fetch_add(1, Ordering::Relaxed), moves_runs, ..desc })))
    }
}

/// Names are pasted into source, so they must be nothing but names.
fn check_identifier(operation: impl Display, name: &str) -> Result<()> {
    #[rustfmt::skip]
    const RESERVED: &[&str] = &[
        "auto", "bool", "break", "case", "char", "class", "const", "constant", "continue", "default", "delete", "do",
        "double", "else", "enum", "extern", "false", "float", "for", "global", "goto", "half", "if", "inline", "int",
        "kernel", "local", "long", "namespace", "new", "operator", "pipe", "private", "protected", "public", "register",
        "restrict", "return", "short", "signed", "sizeof", "static", "struct", "switch", "template", "this", "true",
        "typedef", "uchar", "uint", "ulong", "union", "unsigned", "ushort", "using", "virtual", "void", "volatile", "while",
    ];
    let quoted = format_args!("{name:?}");
    let spelled = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    require!(
        spelled,
        operation,
        "name",
        quoted,
        "is not a letter followed by letters, digits and underscores"
    );
    require!(!RESERVED.contains(&name), operation, "name", quoted, "is a keyword of CUDA C++ or OpenCL C");
    require!(
        !name.starts_with("tx_") && !name.starts_with("TX_"),
        operation,
        "name",
        quoted,
        "has Texelle's own prefix"
    );
    Ok(())
}

fn check_type(operation: impl Display + Copy, described: &Type) -> Result<()> {
    match *described {
        Type::Number(_, bytes) => {
            // `KernelType` is a safe trait, and kernels step through memory by the size that the name has.
            let known = types::NUMBERS.contains(described);
            require!(known, operation, "type", described, "is no number of {bytes} bytes in the dialect");
            Ok(())
        }
        Type::Array(item, count) => {
            require!(count > 0, operation, "type", described, "is an empty array");
            check_type(operation, item)
        }
        Type::Struct(name, fields) => {
            check_identifier(operation, name)?;
            fields.iter().try_for_each(|(name, field)| {
                check_identifier(operation, name).and(check_type(operation, field))
            })
        }
    }
}
