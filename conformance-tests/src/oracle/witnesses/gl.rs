//! Just enough OpenGL to sample a texture at points, with no window.

use glow::HasContext;
use khronos_egl as egl;
use texelle_core::{Address, Filter, Format, LevelFilter, SamplerDesc, Shape, bytemuck};

use crate::fixtures::Grid;

const PLATFORM_SURFACELESS_MESA: egl::Enum = 0x31dd;

/// A context that is current on the thread that made it.
pub struct Gl {
    context: glow::Context,
    _library: egl::DynamicInstance<egl::EGL1_5>,
}

impl Gl {
    pub fn new() -> Self {
        // SAFETY: the library is the system's EGL, and this platform takes no native display.
        let (library, display) = unsafe {
            let library = egl::DynamicInstance::<egl::EGL1_5>::load_required().expect("libEGL loads");
            let display = library.get_platform_display(
                PLATFORM_SURFACELESS_MESA,
                egl::DEFAULT_DISPLAY,
                &[egl::ATTRIB_NONE],
            );
            (library, display.expect("Mesa has a display"))
        };
        library.initialize(display).unwrap();
        library.bind_api(egl::OPENGL_API).unwrap();
        let config = [egl::SURFACE_TYPE, egl::PBUFFER_BIT, egl::RENDERABLE_TYPE, egl::OPENGL_BIT, egl::NONE];
        let config =
            library.choose_first_config(display, &config).unwrap().expect("a configuration for OpenGL");
        let version = [egl::CONTEXT_MAJOR_VERSION, 4, egl::CONTEXT_MINOR_VERSION, 3, egl::NONE];
        library
            .make_current(
                display,
                None,
                None,
                Some(library.create_context(display, config, None, &version).unwrap()),
            )
            .unwrap();
        // SAFETY: the context is current, and `Gl` keeps the library loaded.
        let context = unsafe {
            glow::Context::from_loader_function(|name| {
                library.get_proc_address(name).map_or(std::ptr::null(), |f| f as _)
            })
        };
        Self { context, _library: library }
    }

    /// Evaluates a GLSL `expression` of the texture `t` and the array `p` for each record of `length` floats.
    pub fn sample(
        &self,
        shape: Shape,
        levels: &[Grid],
        sampler: &SamplerDesc,
        expression: &str,
        records: &[f32],
        length: usize,
    ) -> Vec<[f32; 4]> {
        let (gl, mut results) = (&self.context, vec![[0f32; 4]; records.len() / length]);
        let (target, kind) = match shape {
            Shape::D2 => (glow::TEXTURE_2D, "2D"),
            Shape::D3 => (glow::TEXTURE_3D, "3D"),
            Shape::D2Array => (glow::TEXTURE_2D_ARRAY, "2DArray"),
            _ => (glow::TEXTURE_CUBE_MAP_ARRAY, "CubeArray"),
        };
        let source = format!(
            "#version 430
            layout(local_size_x = 1) in;
            uniform sampler{kind} t;
            layout(std430, binding = 0) buffer Points {{ float points[][{length}]; }};
            layout(std430, binding = 1) buffer Results {{ vec4 results[]; }};
            void main() {{
                float p[{length}] = points[gl_GlobalInvocationID.x];
                results[gl_GlobalInvocationID.x] = {expression};
            }}"
        );
        self.bind_texture(target, levels, sampler);
        // SAFETY: the context is current, and there is a record and a result for each invocation.
        unsafe {
            let (shader, program) =
                (gl.create_shader(glow::COMPUTE_SHADER).unwrap(), gl.create_program().unwrap());
            gl.shader_source(shader, &source);
            gl.compile_shader(shader);
            assert!(gl.get_shader_compile_status(shader), "{}", gl.get_shader_info_log(shader));
            gl.attach_shader(program, shader);
            gl.link_program(program);
            gl.use_program(Some(program));
            for (binding, bytes) in (0..).zip([bytemuck::cast_slice(records), bytemuck::cast_slice(&results)])
            {
                gl.bind_buffer_base(glow::SHADER_STORAGE_BUFFER, binding, gl.create_buffer().ok());
                gl.buffer_data_u8_slice(glow::SHADER_STORAGE_BUFFER, bytes, glow::STATIC_DRAW);
            }
            gl.dispatch_compute(results.len() as u32, 1, 1);
            gl.memory_barrier(glow::BUFFER_UPDATE_BARRIER_BIT);
            gl.get_buffer_sub_data(glow::SHADER_STORAGE_BUFFER, 0, bytemuck::cast_slice_mut(&mut results));
            assert_eq!(gl.get_error(), glow::NO_ERROR);
        }
        results
    }

    fn bind_texture(&self, target: u32, levels: &[Grid], sampler: &SamplerDesc) {
        let (gl, internal) = (&self.context, internal_format(levels[0].format()) as i32);
        let linear = |filter| u32::from(filter == Filter::Linear);
        let wrap = |axis: usize| match sampler.address[axis] {
            Address::ClampToEdge => glow::CLAMP_TO_EDGE,
            Address::ClampToBorder => glow::CLAMP_TO_BORDER,
            Address::Repeat => glow::REPEAT,
            _ => glow::MIRRORED_REPEAT,
        };
        let mips = if sampler.level_filter == LevelFilter::Linear {
            glow::NEAREST_MIPMAP_LINEAR
        } else {
            glow::NEAREST_MIPMAP_NEAREST
        };
        let settings = [
            (glow::TEXTURE_MAG_FILTER, glow::NEAREST + linear(sampler.mag_filter)),
            (glow::TEXTURE_MIN_FILTER, mips + linear(sampler.min_filter)),
            (glow::TEXTURE_WRAP_S, wrap(0)),
            (glow::TEXTURE_WRAP_T, wrap(1)),
            (glow::TEXTURE_WRAP_R, wrap(2)),
            (glow::TEXTURE_MAX_LEVEL, levels.len() as u32 - 1),
        ];
        // SAFETY: the context is current, and each grid has the bytes that its size and format take.
        unsafe {
            gl.enable(glow::TEXTURE_CUBE_MAP_SEAMLESS);
            gl.bind_texture(target, gl.create_texture().ok());
            for (level, grid) in (0..).zip(levels) {
                let ([width, height, depth], pixels) =
                    (grid.size.map(|n| n as i32), glow::PixelUnpackData::Slice(Some(&grid.bytes)));
                if grid.format().is_compressed() {
                    gl.compressed_tex_image_2d(
                        target,
                        level,
                        internal,
                        width,
                        height,
                        0,
                        grid.bytes.len() as i32,
                        &grid.bytes,
                    );
                } else if target == glow::TEXTURE_2D {
                    gl.tex_image_2d(
                        target,
                        level,
                        internal,
                        width,
                        height,
                        0,
                        glow::RGBA,
                        glow::FLOAT,
                        pixels,
                    );
                } else {
                    gl.tex_image_3d(
                        target,
                        level,
                        internal,
                        width,
                        height,
                        depth,
                        0,
                        glow::RGBA,
                        glow::FLOAT,
                        pixels,
                    );
                }
            }
            settings.into_iter().for_each(|(name, value)| gl.tex_parameter_i32(target, name, value as i32));
            gl.tex_parameter_f32_slice(target, glow::TEXTURE_BORDER_COLOR, &sampler.border_f32());
            gl.tex_parameter_f32(target, glow::TEXTURE_LOD_BIAS, sampler.lod_bias);
            gl.tex_parameter_f32(target, glow::TEXTURE_MIN_LOD, sampler.min_lod);
            gl.tex_parameter_f32(target, glow::TEXTURE_MAX_LOD, sampler.max_lod.min(1000.0));
        }
    }
}

fn internal_format(format: Format) -> u32 {
    match format {
        Format::Rgba32Float => glow::RGBA32F,
        Format::Bc1RgbaUnorm => glow::COMPRESSED_RGBA_S3TC_DXT1_EXT,
        Format::Bc2RgbaUnorm => glow::COMPRESSED_RGBA_S3TC_DXT3_EXT,
        Format::Bc3RgbaUnorm => glow::COMPRESSED_RGBA_S3TC_DXT5_EXT,
        Format::Bc4RUnorm => glow::COMPRESSED_RED_RGTC1,
        Format::Bc4RSnorm => glow::COMPRESSED_SIGNED_RED_RGTC1,
        Format::Bc5RgUnorm => glow::COMPRESSED_RG_RGTC2,
        Format::Bc5RgSnorm => glow::COMPRESSED_SIGNED_RG_RGTC2,
        Format::Bc6hRgbUfloat => glow::COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT,
        Format::Bc6hRgbFloat => glow::COMPRESSED_RGB_BPTC_SIGNED_FLOAT,
        Format::Bc7RgbaUnorm => glow::COMPRESSED_RGBA_BPTC_UNORM,
        _ => panic!("no test gives {format} to OpenGL"),
    }
}
