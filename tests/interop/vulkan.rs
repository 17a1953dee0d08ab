//! A Vulkan program that exports an image, a buffer and two semaphores.

use std::fs::File;
use std::os::fd::{FromRawFd, OwnedFd};

use ash::{khr, vk};
use texelle_core::*;
use texelle_cuda::CudaDevice;
use texelle_cuda::interop::{ExternalMemory, SemaphoreKind};

use crate::graphics::{EXTENT, desc, expected, pixels, without_growth, work};
use crate::{Outcome, refused, same};

crate::tests![
    cuda_shares_a_chain,
    opencl_shares_a_chain,
    both_share_every_level_of_every_shape,
    opencl_drops_what_it_has_acquired,
    a_failed_import_closes_its_descriptor_once,
];

const FD: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
const SEMAPHORE_FD: vk::ExternalSemaphoreHandleTypeFlags = vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;
/// Where the exported buffer is bound in its memory.
const OFFSET: u64 = 256;

pub fn is_installed() -> bool {
    // SAFETY: the library is the system's loader.
    unsafe { ash::Entry::load().is_ok() }
}

/// One round on either backend: import everything anew, work on it between the semaphores, and check it.
macro_rules! round {
    ($vulkan:expr, $device:expr, $desc:expr, $round:expr, $levels:expr, $kind:expr) => {{
        let (device, desc, levels): (_, &TextureDesc, _) = ($device, $desc, $levels);
        let (arrived, what) = (device.mip_chain(desc, levels)?, ($round, desc.shape));
        let grid = Extent::new(arrived.info().grid(0), 3);
        let pixels = &pixels($round)[..grid.count() as usize];
        // SAFETY: the descriptions are those of `Vulkan::round`, and the semaphores keep the two APIs apart.
        let found = unsafe {
            $vulkan.round(arrived.info(), pixels, $kind, |[image, buffer], [filled, worked]| {
                let chain = device.import_image(image, desc, levels)?;
                let mut volume = device.import_buffer(buffer, &VolumeDesc::new(grid, desc.format))?;
                let semaphores =
                    [device.import_semaphore(filled, $kind)?, device.import_semaphore(worked, $kind)?];
                semaphores[0].wait(7)?;
                device.acquire(&chain).and_then(|()| device.acquire(&volume))?;
                (0..chain.levels()).try_for_each(|n| device.copy(&chain.level(n)?, &arrived.level(n)?))?;
                device.copy(&chain, &mut volume).and_then(|()| work(&chain))?;
                device.release(&chain).and_then(|()| device.release(&volume))?;
                semaphores[1].signal(7)?;
                Ok((chain, volume, semaphores))
            })?
        };
        for level in 0..arrived.levels() {
            let texels: Vec<u32> = arrived.level(level)?.to_vec()?;
            same(&texels, &pixels[level as usize..][..texels.len()], (what, "Vulkan's level", level));
        }
        let levels = expected(device, desc, levels, pixels)?.concat();
        same(&found[..pixels.len()], pixels, (what, "the buffer"));
        same(&found[pixels.len()..][..levels.len()], &levels, (what, "the levels"));
        Outcome::Ok(())
    }};
}

fn cuda_shares_a_chain() -> Outcome {
    let (vulkan, device) = (Vulkan::new()?, CudaDevice::new(0)?);
    let kinds = [SemaphoreKind::Binary, SemaphoreKind::Timeline];
    without_growth("CUDA", |n| round!(vulkan, &device, &desc(), n, Levels::Full, kinds[n as usize % 2]))
}

fn opencl_shares_a_chain() -> Outcome {
    let (vulkan, device) = (Vulkan::new()?, crate::opencl::open()?);
    without_growth("OpenCL", |n| round!(vulkan, &device, &desc(), n, Levels::Full, SemaphoreKind::Binary))
}

fn both_share_every_level_of_every_shape() -> Outcome {
    let (vulkan, cuda, opencl) = (Vulkan::new()?, CudaDevice::new(0)?, crate::opencl::open()?);
    let format = Format::Rgba8Unorm;
    let shapes = [
        desc(),
        TextureDesc::d3(110, 70, 37, format),
        TextureDesc::d2_array(210, 130, 5, format),
        TextureDesc::d1(9000, format),
        TextureDesc::d1_array(1000, 7, format),
        TextureDesc::cube(130, format),
    ];
    for (desc, levels) in shapes.iter().flat_map(|desc| [1, 2, 99].map(|count| (desc, Levels::Count(count))))
    {
        round!(vulkan, &cuda, desc, 0, levels, SemaphoreKind::Binary)?;
        // OpenCL keeps the other shapes as 2D arrays.
        if !matches!(desc.shape, Shape::D1Array | Shape::Cube) {
            round!(vulkan, &opencl, desc, 1, levels, SemaphoreKind::Binary)?;
        }
    }
    Ok(())
}

/// As after an error between `acquire` and `release`. Unless they are released then, the device's drop hangs.
fn opencl_drops_what_it_has_acquired() -> Outcome {
    let (vulkan, device, binary) = (Vulkan::new()?, crate::opencl::open()?, SemaphoreKind::Binary);
    let (like, fork, pixels) = (device.mip_chain(&desc(), Levels::Full)?, device.fork()?, pixels(0));
    refused(device.acquire(&like), "is not imported");
    // SAFETY: as in `round!`.
    let found = unsafe {
        vulkan.round(like.info(), &pixels, binary, |[image, buffer], [filled, worked]| {
            let chain = device.import_image(image, &desc(), Levels::Full)?;
            let mut volume = device.import_buffer(buffer, &VolumeDesc::new(EXTENT, Format::Rgba8Unorm))?;
            fork.import_semaphore(filled, binary)?.wait(7)?;
            fork.acquire(&chain).and_then(|()| fork.acquire(&volume))?;
            fork.copy(&chain, &mut volume)?;
            drop((chain, volume));
            fork.import_semaphore(worked, binary)?.signal(7)
        })?
    };
    same(&found[..pixels.len()], &pixels, "the buffer");
    let (dropped, wait) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        drop((like, fork, device));
        dropped.send(())
    });
    Ok(wait.recv_timeout(std::time::Duration::from_secs(60))?)
}

fn a_failed_import_closes_its_descriptor_once() -> Outcome {
    let (cuda, opencl) = (CudaDevice::new(0)?, crate::opencl::open()?);
    let files = || std::fs::read_dir("/proc/self/fd").map(Iterator::count);
    let fd = || File::open("/dev/null").map(OwnedFd::from);
    let memory = |size| fd().map(|fd| ExternalMemory::new(fd, size));
    let (before, layout) = (files()?, VolumeDesc::new(EXTENT, Format::Rgba8Unorm));
    // SAFETY: none of these succeeds.
    unsafe {
        refused(cuda.import_image(memory(100)?, &desc(), Levels::Full), "of its texels");
        refused(cuda.import_buffer(memory(4 * EXTENT.count())?.offset(4), &layout), "the layout spans");
        refused(opencl.import_image(memory(1 << 30)?.offset(4096), &desc(), Levels::Full), "offset 0");
        refused(opencl.import_semaphore(fd()?, SemaphoreKind::Timeline), "only binary");
        assert_eq!(files()?, before);
    }
    let refusals = || -> Outcome<_> {
        // SAFETY: as above.
        unsafe {
            // These are the drivers' refusals. Closing a descriptor again would abort a debug build.
            refused(cuda.import_buffer(memory(4 * EXTENT.count())?, &layout), "cuImportExternalMemory");
            refused(cuda.import_semaphore(fd()?, SemaphoreKind::Binary), "cuImportExternalSemaphore");
            refused(
                opencl.import_buffer(memory(4 * EXTENT.count())?, &layout),
                "clCreateBufferWithProperties",
            );
            Ok(files()?)
        }
    };
    // A driver may open files of its own at its first import.
    assert_eq!(refusals()?, refusals()?);
    Ok(())
}

/// The first discrete GPU, and its first queue.
struct Vulkan {
    device: ash::Device,
    gpu: vk::PhysicalDevice,
    instance: ash::Instance,
    _entry: ash::Entry,
}

impl Drop for Vulkan {
    fn drop(&mut self) {
        // SAFETY: each round has waited for its work.
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

impl Vulkan {
    fn new() -> Outcome<Self> {
        // SAFETY: the result keeps the loader, and each description outlives its call.
        unsafe {
            let (_entry, version) =
                (ash::Entry::load()?, vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2));
            let instance = _entry
                .create_instance(&vk::InstanceCreateInfo::default().application_info(&version), None)?;
            let discrete = |&gpu: &_| {
                instance.get_physical_device_properties(gpu).device_type
                    == vk::PhysicalDeviceType::DISCRETE_GPU
            };
            let gpu = instance
                .enumerate_physical_devices()?
                .into_iter()
                .find(discrete)
                .ok_or("Vulkan has no GPU")?;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let extensions =
                [khr::external_memory_fd::NAME.as_ptr(), khr::external_semaphore_fd::NAME.as_ptr()];
            let mut features = vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions);
            Ok(Self {
                device: instance.create_device(gpu, &info.push_next(&mut features), None)?,
                gpu,
                instance,
                _entry,
            })
        }
    }

    /// Memory that is exportable if it is the device's own, and dedicated if there is an image.
    unsafe fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
        image: Option<vk::Image>,
    ) -> Outcome<vk::DeviceMemory> {
        // SAFETY: the GPU is the instance's.
        let types = unsafe { self.instance.get_physical_device_memory_properties(self.gpu) }.memory_types;
        let index = (0..32).find(|&i| {
            needs.memory_type_bits >> i & 1 == 1 && types[i as usize].property_flags.contains(flags)
        });
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(FD);
        let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().image(image.unwrap_or_default());
        let mut info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index.ok_or("no such memory")?);
        if flags == vk::MemoryPropertyFlags::DEVICE_LOCAL {
            info = info.push_next(&mut export).push_next(&mut dedicated);
        }
        // SAFETY: the caller's image, if any, has these needs.
        Ok(unsafe { self.device.allocate_memory(&info, None)? })
    }

    /// Fills each level `n` of an image from `pixels[n..]`, exports it with a buffer to `share`, and returns the
    /// buffer and then each level. What `share` returns is dropped after that, so that only the semaphores order
    /// the two APIs.
    ///
    /// # Safety
    ///
    /// `share` waits for the first semaphore, and signals the second, with the value 7.
    unsafe fn round<T>(
        &self,
        like: &Info,
        pixels: &[u32],
        kind: SemaphoreKind,
        share: impl FnOnce([ExternalMemory; 2], [OwnedFd; 2]) -> Result<T>,
    ) -> Outcome<Vec<u32>> {
        let (device, general, everything) =
            (&self.device, vk::ImageLayout::GENERAL, vk::PipelineStageFlags::ALL_COMMANDS);
        let (levels, layers, level_bytes) =
            (like.levels, like.layers * like.shape.faces(), size_of_val(pixels) as u64);
        let extent = |level| {
            let [width, height, depth] = like.extent.level(level).to_array();
            vk::Extent3D { width, height, depth }
        };
        // SAFETY: every object is made here, is used as its description allows, and is destroyed once idle.
        unsafe {
            let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(FD);
            let usage = vk::ImageUsageFlags::TRANSFER_SRC
                | vk::ImageUsageFlags::TRANSFER_DST
                | vk::ImageUsageFlags::STORAGE;
            let info = vk::ImageCreateInfo::default()
                .image_type(vk::ImageType::from_raw(like.shape.dimensions() as i32 - 1))
                .format(vk::Format::R8G8B8A8_UNORM);
            let info = info
                .extent(extent(0))
                .mip_levels(levels)
                .array_layers(layers)
                .samples(vk::SampleCountFlags::TYPE_1);
            let cube = vk::ImageCreateFlags::CUBE_COMPATIBLE;
            let info = if like.shape.is_cube() { info.flags(cube) } else { info };
            let image = device.create_image(&info.usage(usage).push_next(&mut external), None)?;
            let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(FD);
            let info = vk::BufferCreateInfo::default()
                .usage(vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST);
            let buffer = device.create_buffer(&info.size(level_bytes).push_next(&mut external), None)?;
            let staging = device.create_buffer(&info.size(3 * level_bytes), None)?;

            let (image_needs, mut buffer_needs) =
                (device.get_image_memory_requirements(image), device.get_buffer_memory_requirements(buffer));
            buffer_needs.size += OFFSET;
            let (local, on_host) = (
                vk::MemoryPropertyFlags::DEVICE_LOCAL,
                vk::MemoryPropertyFlags::HOST_COHERENT | vk::MemoryPropertyFlags::HOST_CACHED,
            );
            let memories = [
                self.allocate(image_needs, local, Some(image))?,
                self.allocate(buffer_needs, local, None)?,
                self.allocate(device.get_buffer_memory_requirements(staging), on_host, None)?,
            ];
            device.bind_image_memory(image, memories[0], 0)?;
            device.bind_buffer_memory(buffer, memories[1], OFFSET)?;
            device.bind_buffer_memory(staging, memories[2], 0)?;
            let mapped = device.map_memory(memories[2], 0, vk::WHOLE_SIZE, Default::default())?.cast::<u32>();
            mapped.copy_from(pixels.as_ptr(), pixels.len());

            let semaphore = || {
                let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(SEMAPHORE_FD);
                let timeline = vk::SemaphoreType::from_raw((kind == SemaphoreKind::Timeline).into());
                let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(timeline);
                device.create_semaphore(
                    &vk::SemaphoreCreateInfo::default().push_next(&mut export).push_next(&mut kind),
                    None,
                )
            };
            let [filled, worked] = [semaphore()?, semaphore()?];
            let memory_fd = |memory| {
                let info = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(FD);
                khr::external_memory_fd::Device::new(&self.instance, device)
                    .get_memory_fd(&info)
                    .map(|fd| OwnedFd::from_raw_fd(fd))
            };
            let semaphore_fd = |semaphore| {
                let info =
                    vk::SemaphoreGetFdInfoKHR::default().semaphore(semaphore).handle_type(SEMAPHORE_FD);
                khr::external_semaphore_fd::Device::new(&self.instance, device)
                    .get_semaphore_fd(&info)
                    .map(|fd| OwnedFd::from_raw_fd(fd))
            };

            let (queue, pool) =
                (device.get_device_queue(0, 0), device.create_command_pool(&Default::default(), None)?);
            let submit = |wait: &[_], signal: &[_], record: &dyn Fn(vk::CommandBuffer)| {
                let commands = device.allocate_command_buffers(
                    &vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1),
                )?;
                device.begin_command_buffer(commands[0], &Default::default())?;
                record(commands[0]);
                device.end_command_buffer(commands[0])?;
                let (stages, seven) = ([everything], [7]);
                let mut values = vk::TimelineSemaphoreSubmitInfo::default()
                    .wait_semaphore_values(&seven[..wait.len()])
                    .signal_semaphore_values(&seven[..signal.len()]);
                let info = vk::SubmitInfo::default()
                    .command_buffers(&commands)
                    .wait_dst_stage_mask(&stages)
                    .wait_semaphores(wait)
                    .signal_semaphores(signal);
                device.queue_submit(queue, &[info.push_next(&mut values)], vk::Fence::null())
            };
            let color = vk::ImageAspectFlags::COLOR;
            let barrier = |commands, layout, from, to| {
                let all = vk::ImageSubresourceRange::default()
                    .aspect_mask(color)
                    .level_count(levels)
                    .layer_count(layers);
                let barrier = vk::ImageMemoryBarrier::default()
                    .image(image)
                    .subresource_range(all)
                    .old_layout(layout)
                    .new_layout(general);
                let access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
                let barrier = barrier
                    .src_access_mask(access)
                    .dst_access_mask(access)
                    .src_queue_family_index(from)
                    .dst_queue_family_index(to);
                device.cmd_pipeline_barrier(
                    commands,
                    everything,
                    everything,
                    Default::default(),
                    &[],
                    &[],
                    &[barrier],
                );
            };
            let level = |level, offset| {
                let texels = vk::ImageSubresourceLayers::default()
                    .aspect_mask(color)
                    .mip_level(level)
                    .layer_count(layers);
                vk::BufferImageCopy::default()
                    .buffer_offset(offset)
                    .image_subresource(texels)
                    .image_extent(extent(level))
            };

            submit(&[], &[filled], &|commands| {
                barrier(commands, vk::ImageLayout::UNDEFINED, 0, 0);
                let copies = Vec::from_iter((0..levels).map(|index| level(index, 4 * u64::from(index))));
                device.cmd_copy_buffer_to_image(commands, staging, image, general, &copies);
                barrier(commands, general, 0, vk::QUEUE_FAMILY_EXTERNAL);
            })?;
            let exported = [
                ExternalMemory::new(memory_fd(memories[0])?, image_needs.size).dedicated(),
                ExternalMemory::new(memory_fd(memories[1])?, buffer_needs.size).offset(OFFSET),
            ];
            let imports = share(exported, [semaphore_fd(filled)?, semaphore_fd(worked)?])?;
            submit(&[worked], &[], &|commands| {
                barrier(commands, general, vk::QUEUE_FAMILY_EXTERNAL, 0);
                device.cmd_copy_buffer(
                    commands,
                    buffer,
                    staging,
                    &[vk::BufferCopy::default().size(level_bytes)],
                );
                let start = |level| {
                    level_bytes
                        + (0..level)
                            .map(|earlier| 4 * Extent::new(like.grid(earlier), 3).count())
                            .sum::<u64>()
                };
                let copies = Vec::from_iter((0..levels).map(|index| level(index, start(index))));
                device.cmd_copy_image_to_buffer(commands, image, general, staging, &copies);
            })?;
            device.queue_wait_idle(queue)?;
            let found = std::slice::from_raw_parts(mapped, 3 * pixels.len()).to_vec();

            drop(imports);
            device.destroy_command_pool(pool, None);
            [filled, worked].into_iter().for_each(|semaphore| device.destroy_semaphore(semaphore, None));
            [buffer, staging].into_iter().for_each(|buffer| device.destroy_buffer(buffer, None));
            device.destroy_image(image, None);
            memories.into_iter().for_each(|memory| device.free_memory(memory, None));
            Ok(found)
        }
    }
}
