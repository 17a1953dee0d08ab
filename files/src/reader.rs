//! A file whose header is read, and whose frames are decoded when they are asked for.

use std::fmt::{self, Debug};
use std::io::BufRead;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use texelle_core::{Encoding, Format};

use crate::error::{Step, ensure, invalid};
use crate::formats::{dds, exr, hdr, jpeg, ktx, meta_image, nifti, npy, nrrd, png, pnm, raw, tiff};
use crate::input::Input;
use crate::job::Job;
use crate::{Alpha, Cause, Curve, Error, FileKind, Frame, Header, ReadOptions, Result};

type Decode = dyn FnMut(&Header, u64, &mut Job) -> Step<Frame> + Send;

/// What the reader of one kind of file gives: the header, and a way to decode the frame of each number.
pub struct Opened {
    header: Header,
    decode: Box<Decode>,
}

impl Opened {
    pub fn new(
        header: Header,
        decode: impl FnMut(&Header, u64, &mut Job) -> Step<Frame> + Send + 'static,
    ) -> Self {
        Self { header, decode: Box::new(decode) }
    }
}

/// An open file of any kind, whose frames are decoded one at a time. [`ReadOptions::reader`] makes it.
///
/// Unlike [`HostTexture::open`](crate::HostTexture::open), it gives every frame of a series, any number of channels,
/// and 64-bit numbers as they are.
///
/// ```no_run
/// # use texelle_files::{ReadOptions, WriteOptions};
/// let mut series = ReadOptions::new().reader("bold.nii.gz")?;
/// println!("{} frames", series.header().frames);
/// WriteOptions::new().save_frames("bold.nrrd", |index| series.read(index))?;
/// # Ok::<(), texelle_files::Error>(())
/// ```
pub struct Reader {
    path: PathBuf,
    kind: FileKind,
    /// The header as the options have it.
    header: Header,
    opened: Opened,
    /// The file's number for frame 0.
    first: u64,
    pub(crate) job: Job,
}

impl Reader {
    pub(crate) fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        guarded(path, || {
            let mut job = Job::new(options.clone());
            let (kind, mut opened) = open_kind(path, &mut job)?;
            if opened.header.geometry.take_if(|geometry| !geometry.is_finite()).is_some() {
                job.note("its position in the world is not finite, and is left out");
            }
            let extent = opened.header.extent;
            if opened.header.geometry.take_if(|geometry| !geometry.give_depth(extent)).is_some() {
                job.note("its position in the world has a step of zero, and is left out");
            }
            opened.header.check()?;
            if !job.parted {
                job.pick_part(1, "part")?;
            }
            let mut first = 0;
            if options.frame.is_some() && !job.framed {
                (first, job.one_frame) = (job.pick_frame(opened.header.frames, "frame")?, true);
            }
            let stored = &opened.header;
            let header =
                as_asked(if options.indexed { stored.clone() } else { stored.without_palette() }, &job)?;
            job.allow(header.frame_bytes())?;
            Ok(Self { path: path.into(), kind, header, opened, first, job })
        })
    }

    /// What the file says. A frame's own header differs only in what its texels alone can tell, as when KTX2's
    /// BC1 turns out to need decoding.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The kind that the file turned out to be.
    pub fn kind(&self) -> FileKind {
        self.kind
    }

    /// The files that it reads: the one that was named, and any that holds its data or its header.
    pub fn files(&self) -> &[PathBuf] {
        &self.job.files
    }

    /// What reading has changed or left out so far, in words for the user.
    pub fn notes(&self) -> &[String] {
        &self.job.notes
    }

    /// Decodes a frame, counted from 0. A compressed series is quickest in order.
    ///
    /// It fails if there is no such frame, if the data is truncated or damaged, or if memory is refused.
    pub fn read(&mut self, index: u64) -> Result<Frame> {
        let Self { path, header, opened, first, job, .. } = self;
        guarded(path, || {
            ensure!(
                index < header.frames,
                "it has no frame {index}: it has {}, counted from 0",
                header.frames
            );
            let frame = (opened.decode)(&opened.header, *first + index, job)?;
            let frame = if job.options.indexed { frame } else { frame.without_palette()? };
            Ok(frame.with_header(as_asked(frame.header.clone(), job)?)?)
        })
    }
}

impl Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reader({:?}, {})", self.path, self.header)
    }
}

/// Does a step of reading. The decoders are other people's, and damaged files make some of them panic.
pub(crate) fn guarded<T>(path: &Path, step: impl FnOnce() -> Step<T>) -> Result<T> {
    let done =
        catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err(Cause::damaged("its decoder panicked")));
    done.map_err(|cause| Error::reading(path, cause))
}

fn open_kind(path: &Path, job: &mut Job) -> Step<(FileKind, Opened)> {
    if let Some(desc) = job.options.raw {
        return Ok((FileKind::Raw, raw::open(job.open(path)?, desc)?));
    }
    let header = nifti::header_of(path);
    let path = header.as_deref().unwrap_or(path);
    let mut input: Input = job.open(path)?;
    // Editors on Windows put a byte order mark before a text header.
    if input.reader.fill_buf()?.starts_with("\u{FEFF}".as_bytes()) {
        input.skip(3)?;
    }
    let kind = FileKind::identify(path, input.reader.fill_buf()?, job)?;
    let opened = match kind {
        FileKind::Png => png::open(input, job),
        FileKind::Jpeg => jpeg::open(input),
        FileKind::Tiff => tiff::open(input, job),
        FileKind::Pnm => pnm::open(input, job),
        FileKind::Hdr => hdr::open(input, job),
        FileKind::Exr => exr::open(input, job),
        FileKind::Ktx2 => ktx::open(input, job),
        FileKind::Dds => dds::open(input, job),
        FileKind::Nifti => nifti::open(input, path, job),
        FileKind::Nrrd => nrrd::open(input, path, job),
        FileKind::MetaImage => meta_image::open(input, path, job),
        FileKind::Npy => npy::open(input, job),
        FileKind::Raw => unreachable!("no signature marks a raw file"),
    };
    Ok((kind, opened?))
}

/// The header of the same bytes, as the options have them.
fn as_asked(mut header: Header, job: &Job) -> Step<Header> {
    let options = &job.options;
    if options.frame.is_some() {
        (header.frames, header.time_step) = (1, None);
    }
    if let Some(curve) = options.curve {
        set_curve(&mut header, curve)?;
    }
    if let Some(alpha) = options.alpha.filter(|_| header.metadata.palette.is_none()) {
        let has_one = matches!(header.texel.channels(), 2 | 4);
        ensure!(has_one || alpha == Alpha::None, "its texels, {}, have no channel for alpha", header.texel);
        header.metadata.alpha = alpha;
        header.metadata.grey |= header.texel.channels() == 2 && alpha != Alpha::None;
    }
    Ok(options.shape.map_or(Ok(header.clone()), |shape| header.reshaped(shape))?)
}

/// Takes the same codes as sRGB or as linear.
fn set_curve(header: &mut Header, curve: Curve) -> Step<()> {
    let (texel, srgb) = (header.texel, curve == Curve::Srgb);
    let is_srgb = texel.encoding() == Encoding::Srgb;
    if srgb != is_srgb && !(srgb && header.has_hidden_curve()) && header.metadata.palette.is_none() {
        let name = texel.to_string().replace("uint", "unorm");
        let twin = if srgb { name + "srgb" } else { name.replace("srgb", "") }.parse::<Format>();
        let twin =
            twin.map_err(|_| invalid!("its format, {texel}, cannot be sRGB: only 8-bit colour can"))?;
        // An array that is said to be sRGB is a picture.
        if texel.encoding() == Encoding::Uint && texel.channels() == 4 {
            header.metadata.alpha = Alpha::Straight;
        }
        header.texel = twin.into();
    }
    (header.metadata.curve, header.metadata.profile) = (Some(curve), None);
    Ok(())
}
