//! An application's own wgpu device, on a real adapter.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anygpu::wgpu::util::DeviceExt;
use anygpu::wgpu::{self, BufferUsages as Usages};
use anygpu::{Buffer, Device, Error, Grid, Kernel, Result};

use crate::assert_fails;

const SHARED: Usages = Usages::STORAGE.union(Usages::COPY_SRC).union(Usages::COPY_DST);
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
const RED: [u8; 4] = [255, 0, 0, 255];
const CLEAR: [u8; 4] = [0; 4];
/// The picture's width. It is one row, of the 256 bytes that wgpu copies.
const WIDTH: u32 = 64;

/// What an application has. wgpu's default handler panics at any error that reaches it.
struct Application {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Application {
    /// `None` on a host with no adapter.
    fn new() -> Option<Self> {
        static ADAPTER: OnceLock<Option<wgpu::Adapter>> = OnceLock::new();
        let adapter = ADAPTER.get_or_init(|| {
            pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default())).ok()
        });
        assert!(adapter.is_some() || !anygpu_testkit::is_required("wgpu"), "there is no adapter");
        let request = adapter.as_ref()?.request_device(&Default::default());
        let (device, queue) = pollster::block_on(request).unwrap();
        Some(Self { device, queue })
    }

    fn buffer(&self, words: &[u32], usage: Usages) -> wgpu::Buffer {
        let contents = bytemuck::cast_slice(words);
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        })
    }

    /// Submits what `encode` writes, and returns the `len` words that it leaves in its buffer.
    fn read(
        &self,
        len: usize,
        encode: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Vec<u32> {
        let target = self.buffer(&vec![9; len], Usages::MAP_READ | Usages::COPY_DST);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encode(&mut encoder, &target);
        self.queue.submit([encoder.finish()]);
        target.map_async(wgpu::MapMode::Read, .., |mapped| mapped.unwrap());
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        // One of anygpu's threads may be the one that completes the mapping.
        let mapped = std::iter::repeat_with(|| target.get_mapped_range(..)).find_map(|it| it.ok());
        bytemuck::pod_collect_to_vec(&mapped.unwrap())
    }

    fn words_of(&self, slice: wgpu::BufferSlice<'_>) -> Vec<u32> {
        self.read(slice.size() as usize / 4, |encoder, target| {
            encoder.copy_buffer_to_buffer(slice.buffer(), slice.offset(), target, 0, slice.size());
        })
    }

    fn picture(&self) -> wgpu::Texture {
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: WIDTH, height: 1, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
            texture_binding_view_dimension: None,
        })
    }

    fn pixels_of(&self, picture: &wgpu::Texture) -> Vec<[u8; 4]> {
        let pixels = self.read(WIDTH as usize, |encoder, buffer| {
            let target = wgpu::TexelCopyBufferInfo { buffer, layout: Default::default() };
            encoder.copy_texture_to_buffer(picture.as_image_copy(), target, picture.size());
        });
        pixels.into_iter().map(u32::to_ne_bytes).collect()
    }

    /// Starts a pass that clears `picture`, and draws red triangles.
    fn begin_frame(
        &self,
        picture: &wgpu::Texture,
    ) -> (wgpu::CommandEncoder, wgpu::RenderPass<'static>) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let descriptor = wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &picture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations::default(),
            })],
            ..Default::default()
        };
        let mut pass = encoder.begin_render_pass(&descriptor).forget_lifetime();
        pass.set_pipeline(&self.red_triangles());
        (encoder, pass)
    }

    fn red_triangles(&self) -> wgpu::RenderPipeline {
        let source = "
            @vertex fn place(@location(0) at: vec2f) -> @builtin(position) vec4f {
                return vec4f(at, 0, 1);
            }
            @fragment fn paint() -> @location(0) vec4f { return vec4f(1, 0, 0, 1); }";
        let source =
            wgpu::ShaderSource::Naga(Cow::Owned(naga::front::wgsl::parse_str(source).unwrap()));
        let module =
            &self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let corners = wgpu::VertexBufferLayout {
            array_stride: 8,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: &wgpu::vertex_attr_array![0 => Float32x2],
        };
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[Some(corners)],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(FORMAT.into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        })
    }
}

/// Runs `test` on a new application's device, if the host has an adapter.
fn with_application(test: impl FnOnce(&Application, &Device) -> Result<()>) -> Result<()> {
    Application::new().map_or(Ok(()), |it| test(&it, &Device::from_wgpu(&it.device)?))
}

fn scale() -> Result<Kernel> {
    Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
         @group(0) @binding(1) var<uniform> factor: u32;
         @compute @workgroup_size(64)
         fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] *= factor; }",
    )
}

/// Writes the four corners of a bar that covers a range of pixels.
fn place_bar() -> Result<Kernel> {
    Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> corners: array<vec2f>;
         @group(0) @binding(1) var<uniform> pixels: vec2f;
         @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
             corners[i] = vec2f(pixels[i % 2] / 32 - 1, f32(i / 2) * 2 - 1);
         }",
    )
}

fn bar([start, end]: [f32; 2]) -> Vec<[u8; 4]> {
    (0..WIDTH).map(|x| if (start..end).contains(&(x as f32)) { RED } else { CLEAR }).collect()
}

#[test]
fn each_frame_draws_what_a_kernel_has_just_written() -> Result<()> {
    let Some(application) = Application::new() else { return Ok(()) };
    let (wgpu_device, wgpu_queue) = (application.device.clone(), &application.queue);
    let (place, picture) = (place_bar()?, application.picture());
    let device = Device::from_wgpu(&wgpu_device)?;
    let stream = device.default_stream();
    let mut corners = device.zeros::<[f32; 2]>(4)?;
    let indices = device.upload(&[0u32, 1, 2, 2, 1, 3])?;
    for bounds in [[8.0, 24.0], [40.0, 41.0f32]] {
        let (encoder, mut pass) = application.begin_frame(&picture);
        device.launch(&place, Grid::threads(4), (&mut corners, bounds))?;
        let mut loan = stream.lend()?;
        pass.set_vertex_buffer(0, loan.wgpu_slice(&corners)?);
        pass.set_index_buffer(loan.wgpu_slice(&indices)?, wgpu::IndexFormat::Uint32);
        pass.draw_indexed(0..6, 0, 0..1);
        drop(pass);
        wgpu_queue.submit([encoder.finish()]);
        drop(loan);
        assert_eq!(application.pixels_of(&picture), bar(bounds));
    }
    Ok(())
}

#[test]
fn views_of_one_buffer_size_a_launch_and_a_draw_and_hold_the_vertices() -> Result<()> {
    with_application(|application, device| {
        let (stream, picture) = (device.default_stream(), application.picture());
        // A grid, the arguments of an indexed draw, its indices, and then misaligned corners.
        let head = [1, 1, 1, 0, 6, 1, 0, 0, 0, 0, 1, 2, 2, 1, 3];
        let mut counts = device.upload(&[&head[..], &[0u32; 8]].concat())?;
        let mut corners = counts.split_off(head.len())?.cast::<[f32; 2]>()?;
        device.launch_indirect(&place_bar()?, &counts, (&mut corners, [3.0, 50.0f32]))?;

        let ((encoder, mut pass), mut loan) = (application.begin_frame(&picture), stream.lend()?);
        let arguments = loan.wgpu_slice(counts.slice(4..9)?)?;
        pass.set_vertex_buffer(0, loan.wgpu_slice(&corners)?);
        pass.set_index_buffer(loan.wgpu_slice(counts.slice(9..)?)?, wgpu::IndexFormat::Uint32);
        pass.draw_indexed_indirect(arguments.buffer(), arguments.offset());
        drop(pass);
        application.queue.submit([encoder.finish()]);
        assert_eq!(application.pixels_of(&picture), bar([3.0, 50.0]));
        Ok(())
    })
}

#[test]
fn kernels_and_the_application_take_turns_on_its_buffer() -> Result<()> {
    with_application(|application, device| {
        let (scale, stream) = (scale()?, device.create_stream()?);
        let theirs = application.buffer(&[1, 2, 3, 4], SHARED);
        let mut ours = Buffer::<u32>::from_wgpu(device, theirs.clone())?;
        // This one cannot be bound as a uniform.
        let factor = Buffer::<u32>::from_wgpu(device, application.buffer(&[10], SHARED))?;
        device.launch(&scale, Grid::threads(4), (&mut ours, &factor))?;

        let mut loan = stream.lend()?;
        assert_eq!(loan.wgpu_slice_mut(&mut ours)?.buffer(), &theirs);
        application.queue.write_buffer(&theirs, 4, &7u32.to_ne_bytes());
        drop(loan);
        device.launch(&scale, Grid::threads(4), (&mut ours, 2u32))?;
        assert_eq!(application.words_of(stream.lend()?.wgpu_slice(&ours)?), [20, 14, 60, 80]);
        assert_eq!(ours.to_vec()?, [20, 14, 60, 80]);
        Ok(())
    })
}

#[test]
fn a_lent_buffer_has_its_zeros_and_its_memory_to_itself() -> Result<()> {
    with_application(|application, device| {
        let stream = device.default_stream();
        drop(device.upload(&[5u32; 4])?);
        let reused = device.zeros::<u32>(4)?;
        let mut loan = stream.lend()?;
        let slice = loan.wgpu_slice(&reused)?;
        assert_eq!(application.words_of(slice), [0; 4]);

        let kept = slice.buffer().clone();
        drop(loan);
        drop(reused);
        kept.destroy();
        assert_eq!(device.upload(&[6u32; 4])?.to_vec()?, [6; 4]);
        Ok(())
    })
}

#[test]
fn a_wait_covers_what_the_application_submitted_during_a_loan() -> Result<()> {
    with_application(|application, device| {
        let (stream, mut buffer) = (device.default_stream(), device.zeros::<u32>(8 << 20)?);
        let mut loan = stream.lend()?;
        let slice = loan.wgpu_slice_mut(&mut buffer)?;
        let mut encoder = application.device.create_command_encoder(&Default::default());
        encoder.clear_buffer(slice.buffer(), 0, None);
        let submission_index = application.queue.submit([encoder.finish()]);
        drop(loan);
        stream.synchronize()?;
        let now = wgpu::PollType::Wait { submission_index, timeout: Some(Duration::ZERO) };
        assert!(application.device.poll(now).is_ok());
        Ok(())
    })
}

#[test]
fn it_has_what_the_application_asked_for_and_is_adopted_once() -> Result<()> {
    with_application(|application, device| {
        let (info, asked) = (device.info(), wgpu::Limits::default());
        assert_eq!(info.limits.max_buffer_bytes, asked.max_buffer_size);
        assert_eq!(info.features, anygpu::Features::default());
        assert_eq!(&Device::from_wgpu(&application.device.clone())?, device);
        assert_eq!(&Device::open(device.id())?, device);
        with_application(|_, other| {
            assert_ne!(other.id(), device.id());
            Ok(())
        })
    })
}

#[test]
fn an_unsuitable_buffer_is_refused_and_harms_nothing() -> Result<()> {
    with_application(|application, device| {
        let create = |size, mapped_at_creation| {
            let descriptor =
                wgpu::BufferDescriptor { label: None, size, usage: SHARED, mapped_at_creation };
            application.device.create_buffer(&descriptor)
        };
        let destroyed = create(4, false);
        destroyed.destroy();
        for (theirs, why) in [
            (application.buffer(&[1], Usages::STORAGE | Usages::COPY_DST), "COPY_SRC"),
            (create(6, false), "multiple of 4"),
            (create(4, true), "mapped"),
            (destroyed, "destroyed"),
            (Application::new().unwrap().buffer(&[1], SHARED), "Device"),
        ] {
            let refusal = Buffer::<u8>::from_wgpu(device, theirs).unwrap_err();
            assert!(refusal.to_string().contains(why), "{refusal}");
        }
        assert_fails!(Buffer::<u64>::from_wgpu(device, create(12, false)), Error::Cast { .. });
        assert!(Buffer::<u32>::from_wgpu(device, create(0, false))?.to_vec()?.is_empty());
        assert_eq!(device.upload(&[1u32])?.to_vec()?, [1]);

        let cpu = Device::open("cpu".parse()?)?;
        assert_fails!(Buffer::<u32>::from_wgpu(&cpu, create(4, false)), Error::Backend { .. });
        let (stream, buffer) = (cpu.default_stream(), cpu.zeros::<u32>(1)?);
        assert_fails!(stream.lend()?.wgpu_slice(&buffer), Error::Backend { .. });
        Ok(())
    })
}

#[test]
fn each_side_hears_only_of_its_own_errors() -> Result<()> {
    with_application(|application, device| {
        let errors = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&errors);
        let count = move |_| _ = counter.fetch_add(1, Ordering::Relaxed);
        application.device.on_uncaptured_error(Arc::new(count));

        let theirs = application.buffer(&[1], SHARED);
        let mut ours = Buffer::<u32>::from_wgpu(device, theirs.clone())?;
        application.queue.write_buffer(&theirs, 400, &[0; 4]);
        assert_eq!((errors.load(Ordering::Relaxed), ours.to_vec()?), (1, vec![1]));

        theirs.destroy();
        assert_fails!(ours.fill(0).and_then(|()| ours.to_vec()), Error::Lost { .. });
        assert_eq!(errors.load(Ordering::Relaxed), 1);
        let afresh = Device::from_wgpu(&application.device)?;
        assert_eq!(afresh.upload(&[2u32])?.to_vec()?, [2]);
        Ok(())
    })
}

#[test]
fn the_application_is_still_told_of_a_loss() -> Result<()> {
    let Some(application) = Application::new() else { return Ok(()) };
    let (sender, losses) = std::sync::mpsc::channel();
    application.device.set_device_lost_callback(move |reason, _| _ = sender.send(reason));
    let buffer = Device::from_wgpu(&application.device)?.upload(&[1u32])?;
    application.device.destroy();
    assert_fails!(buffer.to_vec(), Error::Lost { .. });
    application.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    assert_eq!(losses.recv(), Ok(wgpu::DeviceLostReason::Destroyed));
    Ok(())
}
