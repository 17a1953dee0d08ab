//! ITK's files of linear transforms. Each is a class's name, its parameters, and its fixed ones, which give a centre.

use texelle_core::Transform;

use crate::error::{Step, ensure, invalid, quoted, unsupported};
use crate::scalar::Numbers;
use crate::{Cause, Scalar};

#[derive(Default)]
struct Entry {
    /// Such as `AffineTransform_double_3_3`.
    name: String,
    parameters: Option<Vec<f64>>,
    fixed: Option<Vec<f64>>,
}

/// The map that a file holds, and its count of dimensions.
pub fn parse(bytes: &[u8]) -> Step<(Transform, usize)> {
    if bytes.starts_with(b"\x89HDF") || bytes.starts_with(b"MATLAB") {
        return Err(unsupported!(
            "it is HDF5 or a MATLAB 5 file, which Texelle does not read; ANTs' `CompositeTransformUtil --disassemble` splits an .h5 transform into files that it does"
        ));
    }
    // The first word of MATLAB's version 4 is a small number.
    let entries = if bytes.get(2..4) == Some(&[0, 0]) { from_matlab(bytes)? } else { from_text(bytes)? };
    let composite = entries.first().is_some_and(|entry| entry.name.starts_with("CompositeTransform_"));
    let parts = &entries[usize::from(composite)..];
    ensure!(!parts.is_empty(), "it holds no transform");
    ensure!(
        composite || parts.len() == 1,
        "it holds {} transforms, and does not tell how they combine",
        parts.len()
    );
    let (mut whole, dimensions) = (Transform::translation([0.0; 3]), linear(&parts[0])?.1);
    // ITK applies the last part first.
    for entry in parts.iter().rev() {
        let (part, own) = linear(entry)?;
        ensure!(own == dimensions, "its transforms differ in their dimensions");
        whole = whole.then(part);
    }
    ensure!(
        whole.rows().as_flattened().iter().all(|number| number.is_finite()),
        "its parameters are not finite"
    );
    Ok((whole, dimensions))
}

fn from_text(bytes: &[u8]) -> Step<Vec<Entry>> {
    let (text, mut entries) = (encoding_rs::UTF_8.decode(bytes).0, Vec::<Entry>::new());
    if !text.contains("Transform:") {
        return Err(unsupported!(
            "it is no transform of ITK's; FSL, FreeSurfer and elastix have conventions of their own, and `c3d_affine_tool -oitk` or `lta_convert --outitk` converts the first two"
        ));
    }
    let text = text.replace("\r\n", "\n");
    for (number, line) in (1..).zip(text.split(['\n', '\r']).map(str::trim)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let problem = |words: &str| invalid!("its line {number}, {}, {words}", quoted(line));
        let (key, value) = line.split_once(':').ok_or_else(|| problem("is not `name: values`"))?;
        let slot = match (key.trim(), entries.last_mut()) {
            ("Transform", _) => {
                entries.push(Entry { name: value.trim().into(), ..Entry::default() });
                continue;
            }
            ("Parameters", Some(Entry { parameters: slot @ None, .. })) => slot,
            ("FixedParameters", Some(Entry { fixed: slot @ None, .. })) => slot,
            _ => return Err(problem("is not expected there")),
        };
        let numbers = value.split_whitespace().map(|word| word.parse().ok()).collect::<Option<_>>();
        *slot =
            Some(numbers.ok_or_else(|| {
                problem("is not numbers with spaces between them, and points for decimals")
            })?);
    }
    Ok(entries)
}

/// Each variable is five words (its type, rows, columns, whether it is complex, and the length of its name), its name
/// and its numbers. A transform is one with its class's name, and one named `fixed`.
fn from_matlab(mut bytes: &[u8]) -> Step<Vec<Entry>> {
    let mut entries = Vec::<Entry>::new();
    while !bytes.is_empty() {
        let mut take = |length: u64| {
            usize::try_from(length)
                .ok()
                .and_then(|length| bytes.split_off(..length))
                .ok_or_else(Cause::truncated)
        };
        let [kind, rows, columns, complex, length] =
            bytemuck::pod_read_unaligned::<[u32; 5]>(take(20)?).map(u64::from);
        let scalar = match (kind, complex) {
            (0, 0) => Scalar::F64,
            (10, 0) => Scalar::F32,
            _ => return Err(unsupported!("it is no MATLAB file of little-endian floats, as ITK writes")),
        };
        let name = String::from_utf8_lossy(take(length)?).trim_end_matches('\0').to_string();
        let numbers = take((rows * columns).saturating_mul(scalar.bytes() as u64))?;
        let numbers = Some(numbers.chunks(scalar.bytes()).map(|number| scalar.value(number)).collect());
        match entries.last_mut() {
            Some(entry) if name == "fixed" => entry.fixed = numbers,
            _ => entries.push(Entry { name, parameters: numbers, fixed: None }),
        }
    }
    Ok(entries)
}

/// The map x ↦ M·(x − centre) + centre + shift that an entry stands for, and its count of dimensions.
fn linear(entry: &Entry) -> Step<(Transform, usize)> {
    let refused = || {
        unsupported!(
            "it holds {}, and Texelle reads the usual linear transforms in 2D and 3D; save any other as an affine one or a displacement field",
            quoted(&entry.name)
        )
    };
    let (class, dimensions) = match Vec::from_iter(entry.name.split('_'))[..] {
        [class, _, "2", "2"] => (class, 2),
        [class, _, "3", "3"] => (class, 3),
        _ => return Err(refused()),
    };
    let (parameters, fixed) =
        (entry.parameters.as_deref().unwrap_or_default(), entry.fixed.as_deref().unwrap_or_default());
    let (none, diagonal) = (Transform::scale([1.0; 3]), |scale: f64| {
        Transform::scale([scale, scale, if dimensions == 3 { scale } else { 1.0 }])
    });
    let (matrix, shift) = match (class.trim_end_matches("Transform"), dimensions, parameters) {
        ("Identity", _, []) => (none, [0.0; 3]),
        ("Translation", 2, &[x, y]) => (none, [x, y, 0.0]),
        ("Translation", 3, &[x, y, z]) => (none, [x, y, z]),
        ("Scale", 2, &[x, y]) => (Transform::scale([x, y, 1.0]), [0.0; 3]),
        ("Scale", 3, &[x, y, z]) => (Transform::scale([x, y, z]), [0.0; 3]),
        ("Affine" | "MatrixOffsetTransformBase", 2, &[a, b, c, d, x, y]) => {
            (Transform::affine_2d([[a, b, 0.0], [c, d, 0.0]]), [x, y, 0.0])
        }
        ("Affine" | "MatrixOffsetTransformBase" | "Rigid3D", 3, &[a, b, c, d, e, f, g, h, i, x, y, z]) => {
            (Transform::affine_3d([[a, b, c, 0.0], [d, e, f, 0.0], [g, h, i, 0.0]]), [x, y, z])
        }
        ("Euler2D" | "Rigid2D", 2, &[angle, x, y]) => (turn(2, angle), [x, y, 0.0]),
        ("Similarity2D", 2, &[scale, angle, x, y]) => (turn(2, angle).then(diagonal(scale)), [x, y, 0.0]),
        // A fourth fixed parameter changes the order of the turns.
        ("Euler3D", 3, &[a, b, c, x, y, z]) => match fixed.get(3).is_some_and(|&zyx| zyx != 0.0) {
            true => (turn(0, a).then(turn(1, b)).then(turn(2, c)), [x, y, z]),
            false => (turn(1, b).then(turn(0, a)).then(turn(2, c)), [x, y, z]),
        },
        ("Versor", 3, &[a, b, c]) => (versor([a, b, c]), [0.0; 3]),
        ("VersorRigid3D", 3, &[a, b, c, x, y, z]) => (versor([a, b, c]), [x, y, z]),
        ("Similarity3D", 3, &[a, b, c, x, y, z, scale]) => {
            (versor([a, b, c]).then(diagonal(scale)), [x, y, z])
        }
        ("QuaternionRigid", 3, &[a, b, c, w, x, y, z]) => {
            let length = (a * a + b * b + c * c + w * w).sqrt().copysign(w);
            (versor([a, b, c].map(|part| part / length)), [x, y, z])
        }
        ("ScaleVersor3D", 3, &[a, b, c, x, y, z, p, q, r]) => {
            (added(versor([a, b, c]), [[p, 0.0, 0.0], [0.0, q, 0.0], [0.0, 0.0, r]]), [x, y, z])
        }
        ("ScaleSkewVersor3D", 3, &[a, b, c, x, y, z, p, q, r, xy, xz, yx, yz, zx, zy]) => {
            (added(versor([a, b, c]), [[p, xy, xz], [yx, q, yz], [zx, zy, r]]), [x, y, z])
        }
        ("ComposeScaleSkewVersor3D", 3, &[a, b, c, x, y, z, p, q, r, xy, xz, yz]) => {
            let skew = Transform::affine_3d([[1.0, xy, xz, 0.0], [0.0, 1.0, yz, 0.0], [0.0, 0.0, 1.0, 0.0]]);
            (skew.then(Transform::scale([p, q, r])).then(versor([a, b, c])), [x, y, z])
        }
        (
            "Identity"
            | "Translation"
            | "Scale"
            | "Affine"
            | "MatrixOffsetTransformBase"
            | "Rigid3D"
            | "Euler2D"
            | "Rigid2D"
            | "Similarity2D"
            | "Euler3D"
            | "Versor"
            | "VersorRigid3D"
            | "Similarity3D"
            | "QuaternionRigid"
            | "ScaleVersor3D"
            | "ScaleSkewVersor3D"
            | "ComposeScaleSkewVersor3D",
            ..,
        ) => {
            return Err(invalid!("its {class} cannot have {} parameters in {dimensions}D", parameters.len()));
        }
        _ => return Err(refused()),
    };
    let centred = !matches!(class, "IdentityTransform" | "TranslationTransform");
    ensure!(
        !centred || fixed.len() >= dimensions,
        "its {class} lacks the FixedParameters that give its centre"
    );
    let centre =
        std::array::from_fn(|axis| fixed.get(axis).copied().filter(|_| axis < dimensions).unwrap_or(0.0));
    Ok((matrix.about(centre).then(Transform::translation(shift)), dimensions))
}

/// A turn with scales and skews, where ITK adds what those change to its matrix, rather than multiplying.
fn added(turn: Transform, stretch: [[f64; 3]; 3]) -> Transform {
    let rows = turn.rows();
    let entry = |row: usize, at: usize| rows[row][at] + stretch[row][at] - f64::from(row == at);
    Transform::affine_3d([0, 1, 2].map(|row| [entry(row, 0), entry(row, 1), entry(row, 2), 0.0]))
}

/// A right-handed turn about an axis.
fn turn(axis: usize, radians: f64) -> Transform {
    let ((sine, cosine), mut rows) = (radians.sin_cos(), [[0.0; 4]; 3]);
    let (a, b) = ((axis + 1) % 3, (axis + 2) % 3);
    (rows[axis][axis], rows[a][a], rows[a][b], rows[b][a], rows[b][b]) = (1.0, cosine, -sine, sine, cosine);
    Transform::affine_3d(rows)
}

/// The turn of the unit quaternion with this vector part.
fn versor(vector: [f64; 3]) -> Transform {
    let [x, y, z] = crate::geometry::rotation(vector, 0.0);
    Transform::affine_3d([0, 1, 2].map(|row| [x[row], y[row], z[row], 0.0]))
}
