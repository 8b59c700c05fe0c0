//! Kernels made by the `wgsl` attribute. What it must refuse is in `tests/misuse`.
#![forbid(unsafe_code)]

use std::mem::offset_of;

use anygpu::{Device, Grid, Packed, Untyped, f16};
use shapes::{Light, Scene};

#[anygpu::wgsl("shapes.wgsl", lanes = 2, step = -3)]
mod shapes {
    /// The module keeps its own items.
    pub(super) const SCALE: f32 = 2.0;
}

fn cpu() -> Device {
    Device::open("cpu".parse().unwrap()).unwrap()
}

#[test]
fn structs_have_the_offsets_that_wgsl_gives() {
    assert_eq!(
        [offset_of!(Light, position), offset_of!(Light, tint), size_of::<Light>()],
        [16, 32, 64]
    );
    let offsets = [offset_of!(Scene, turn), offset_of!(Scene, lights), offset_of!(Scene, corners)];
    assert_eq!((offsets, size_of::<Scene>()), ([32, 96, 224], 256));
    let shown = format!("{:?}", Light { power: 1.0, ..Light::default() });
    assert_eq!(shown, "Light { power: 1.0, position: [0.0, 0.0, 0.0], tint: [0.0, 0.0] }");
}

#[test]
fn structs_cross_to_the_device_and_back() {
    let device = cpu();
    let lights = [1.0, 2.0].map(|it| Light::new(it, [it, 0.5, -it], [f16::from_f32(it), f16::ONE]));
    let turn = [[0.0, 1.0, 0.0, 9.0], [2.0, 0.0, 0.0, 9.0], [0.0, 0.0, -1.0, 9.0]];
    let scene = Scene::new(2, turn, lights, [[1, 2, 3, 9], [4, 5, 6, 9]]);
    let (mut lit, mut points) = (device.zeros(2).unwrap(), device.zeros(2).unwrap());
    shapes::unpack(&device, Grid::groups(1), scene, &mut lit, &mut points).unwrap();
    assert_eq!(lit.to_vec().unwrap(), [lights[1], lights[0]]);
    assert_eq!(points.to_vec().unwrap(), [[4.0, 1.0, -3.0, 0.0], [10.0, 4.0, -6.0, 0.0]]);

    // A uniform also takes a buffer, and the launch may be on a stream.
    let (stream, scene) =
        (device.create_stream().unwrap(), device.upload(&[Scene { count: 1, ..scene }]).unwrap());
    shapes::unpack(&stream, Grid::groups(1), &scene, lit.slice_mut(1..).unwrap(), &mut points)
        .unwrap();
    assert_eq!(lit.to_vec().unwrap(), [lights[1]; 2]);
}

#[test]
fn overrides_are_set_at_build_time_or_later() {
    let device = cpu();
    let mixed = device.upload(&[shapes::SCALE.to_bits(), 10, 20, 30]).unwrap();
    let mut tally = device.zeros(4).unwrap();
    shapes::r#gen(&device, Grid::groups(1), Untyped(&mixed), &mut tally, 100).unwrap();
    assert_eq!(tally.to_vec().unwrap(), [2, 104, 114, 0]);
    assert_eq!(shapes::r#gen::kernel().unwrap().workgroup_size(), [2, 1, 1]);

    let wider = shapes::r#gen::builder().set("lanes", 3).build().unwrap();
    shapes::r#gen::launch(&wider, &device, Grid::groups(1), Untyped(&mixed), &mut tally, 0)
        .unwrap();
    assert_eq!(tally.to_vec().unwrap(), [5, 4, 14, 24]);
}

#[test]
fn the_attribute_keeps_the_exact_values_of_overrides() {
    #[anygpu::wgsl("exact.wgsl", top = 0xffff_ffff_ffff_ffff, bottom = -9223372036854775808, on = true, scale = -1.5)]
    mod exact {}

    let device = cpu();
    let mut output = device.zeros(3).unwrap();
    exact::main(&device, Grid::groups(1), &mut output).unwrap();
    assert_eq!(output.to_vec().unwrap(), [u64::MAX, 1 << 63, 3]);
}

#[test]
fn names_may_be_those_of_rust_items() {
    let (device, terms) = (cpu(), shapes::bool::new(shapes::u8::new(1, [2, 3])));
    let mut sum = device.zeros(1).unwrap();
    shapes::shadow(&device, Grid::groups(1), terms, &mut sum).unwrap();
    assert_eq!(sum.to_vec().unwrap(), [4]);
}

#[anygpu::wgsl("constants.wgsl", scale = 0.25)]
mod constants {
    pub(super) const OURS: &str = "kept";
}

#[test]
fn constants_have_their_values_and_types() {
    use constants::*;

    let scalars: (u32, u32, i32, i64) = (TILE, TILE_AREA, LOWEST, HUGE);
    assert_eq!(scalars, (8, 64, i32::MIN, 1 << 40));
    let floats: (f32, f64, f16, f32, f32) = (PI, TINY, HALF, NOTHING, SCALE);
    assert_eq!(floats, (std::f32::consts::PI, 1e-300, f16::from_f32(0.5), f32::NEG_INFINITY, 0.25));
    assert_eq!((MASK, UP, PRIMES), ([true, false], [0.0, -1.0, 0.0], [2, 3, 5]));
    assert_eq!(TURN, [[0.0, -1.0, 0.0, 0.0], [1.0, 2.0, 3.0, 0.0]]);
    assert_eq!(EMPTY, [[0; 4]; 1000]);
    assert_eq!(SPANS, [Span::new(-1, UP, 2), Span::default()]);
    assert_eq!((N_, N, WGSL_, OURS_, GRID, OURS), (1, 2, 3, 4, 5, "kept"));
    assert_eq!(add_bytes::WORKGROUP_SIZE, [8, 2, 1]);
}

#[test]
fn words_take_packed_elements() {
    let (device, grid) = (cpu(), Grid::groups(1));
    let bytes = device.upload(&[1_u8, 2, 3, 4, 5, 6, 7]).unwrap();
    let mut sums = device.zeros::<u16>(4).unwrap();
    constants::add_bytes(&device, grid, Packed(&bytes), Packed(&mut sums)).unwrap();
    assert_eq!(sums.to_vec().unwrap(), [10, 0, 18, 0]);
}

#[test]
fn a_launch_may_be_indirect_and_in_place() {
    let device = cpu();
    let (groups, mut data) =
        (device.upload(&[2, 1, 1]).unwrap(), device.upload(&[1, 2, 3]).unwrap());
    let both = data.in_place();
    constants::double::indirect(&device, &groups, both, both).unwrap();
    assert_eq!(data.to_vec().unwrap(), [2, 4, 3]);
}
