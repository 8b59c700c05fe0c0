//! Which Rust types match which WGSL types.

use anygpu::{ArgumentProblem, Error, Grid, Layout, Untyped, f16};
use bytemuck::{Pod, Zeroable};

use crate::assert_fails;
use crate::kernels::{self, READ};
use crate::mock::Mock;

const ONE: Grid = Grid::groups(1);
const STRUCTS: &str = "
    struct One { a: f32 }
    struct Mixed { a: f32, b: u32 }
    struct Light { power: f32, position: vec3f }
    struct Lamp { light: Light, ids: vec4u }
    struct Spaced { @size(8) a: f32, b: f32 }
    struct Counted { count: atomic<u32>, items: array<u32> }
    struct Headed { count: u32, items: array<f32> }";

#[derive(Clone, Copy, Pod, Zeroable, Layout)]
#[repr(C)]
struct Mixed(f32, u32);

#[derive(Clone, Copy, Pod, Zeroable, Layout)]
#[repr(C)]
struct Light {
    power: f32,
    _gap: [u8; 12],
    position: [f32; 3],
    _end: u32,
}

/// `Light` as a newcomer would write it.
#[derive(Clone, Copy, Pod, Zeroable, Layout)]
#[repr(C)]
struct Unpadded {
    power: f32,
    position: [f32; 3],
}

#[derive(Clone, Copy, Pod, Zeroable, Layout)]
#[repr(C)]
struct Lamp {
    light: Light,
    ids: [u32; 4],
}

#[derive(Clone, Copy, Pod, Zeroable, Layout)]
#[repr(C)]
struct HalfHidden {
    a: f32,
    _b: u32,
}

#[derive(Clone, Copy, Pod, Zeroable, Layout)]
#[repr(transparent)]
struct Wrapper<T>(T);

#[derive(Clone, Copy, Pod, Zeroable, Layout)]
#[repr(C)]
struct Tagged {
    weight: f32,
    kind: u16,
    flags: [u8; 2],
}

/// How the types differ, if they do.
fn difference(outcome: anygpu::Result<()>) -> Option<String> {
    match outcome {
        Ok(()) => None,
        Err(Error::Argument { problem: ArgumentProblem::Type { difference, .. }, .. }) => {
            Some(difference)
        }
        Err(other) => panic!("{other}"),
    }
}

fn as_value<T: Layout>(wgsl: &str) -> Option<String> {
    let (mock, kernel) = (Mock::new(), kernels::taking(STRUCTS, &[("uniform", wgsl)]));
    let device = mock.open(0);
    difference(device.launch(&kernel, ONE, (T::zeroed(),)))
}

fn as_elements<T: Layout>(wgsl: &str) -> Option<String> {
    let (mock, kernel) = (Mock::new(), kernels::taking(STRUCTS, &[(kernels::WRITE, wgsl)]));
    let mut buffer = mock.open(0).zeros::<T>(64).unwrap();
    difference(mock.open(0).launch(&kernel, ONE, (&mut buffer,)))
}

#[test]
fn values_match_by_offsets_and_scalars_alone() {
    assert_eq!(as_value::<f32>("One"), None);
    assert_eq!(as_value::<Wrapper<f32>>("f32"), None);
    assert_eq!(as_value::<Mixed>("Mixed"), None);
    assert_eq!(as_value::<Light>("Light"), None);
    assert_eq!(as_value::<Lamp>("Lamp"), None);
    assert_eq!(as_value::<[f32; 3]>("vec3f"), None);
    assert_eq!(as_value::<[f32; 4]>("vec3f"), None);
    assert_eq!(as_value::<[f32; 3]>("Spaced"), None);
    assert_eq!(as_value::<[[f32; 4]; 3]>("mat3x3f"), None);
}

#[test]
fn a_mismatched_value_names_the_first_byte_that_differs() {
    for (difference, expected) in [
        (as_value::<u32>("f32"), "byte 0 should hold f32, and holds u32"),
        (as_value::<f64>("f32"), "byte 0 should hold f32, and holds f64"),
        (as_value::<[f32; 2]>("Mixed"), "byte 4 should hold u32, and holds f32"),
        (as_value::<HalfHidden>("Mixed"), "byte 4 should hold u32, and holds nothing"),
        (as_value::<Unpadded>("Light"), "byte 16 should hold f32, and holds nothing"),
        (as_value::<[[f32; 3]; 3]>("mat3x3f"), "byte 36 should hold f32, and holds nothing"),
        (as_value::<[f32; 2]>("f32"), "the f32 at byte 4 is past the end of f32"),
    ] {
        assert_eq!(difference.as_deref(), Some(expected));
    }
}

#[test]
fn elements_match_where_copies_of_them_make_up_the_type() {
    assert_eq!(as_elements::<f32>("array<One>"), None);
    assert_eq!(as_elements::<u32>("array<atomic<u32>>"), None);
    assert_eq!(as_elements::<u32>("array<u32, 16>"), None);
    assert_eq!(as_elements::<u32>("Counted"), None);
    assert_eq!(as_elements::<[f32; 4]>("array<vec3f>"), None);
    assert_eq!(as_elements::<Light>("array<Light>"), None);
    assert_eq!(as_elements::<Light>("Light"), None);
}

#[test]
fn elements_of_another_stride_or_scalar_do_not_match() {
    for (difference, expected) in [
        (as_elements::<[f32; 3]>("array<vec3f>"), "takes 16 bytes, not 12"),
        (as_elements::<i32>("array<u32>"), "should hold u32, and holds i32"),
        (as_elements::<Unpadded>("array<Light>"), "takes 32 bytes, not 16"),
        (as_elements::<f32>("Headed"), "in `count`"),
    ] {
        assert!(difference.as_ref().is_some_and(|it| it.contains(expected)), "{difference:?}");
    }
}

#[test]
fn small_scalars_match_the_words_that_they_fill() {
    for wgsl in ["array<u32>", "array<i32>", "array<vec4u>", "array<atomic<u32>>", "Counted"] {
        let differences = [
            as_elements::<u8>(wgsl),
            as_elements::<i8>(wgsl),
            as_elements::<u16>(wgsl),
            as_elements::<i16>(wgsl),
            as_elements::<f16>(wgsl),
            as_elements::<[u8; 4]>(wgsl),
        ];
        assert_eq!(differences, [const { None }; 6], "{wgsl}");
    }
    assert_eq!(as_elements::<[u8; 3]>("array<u32>"), None);
    assert_eq!(as_elements::<Tagged>("array<Mixed>"), None);
    assert_eq!(as_value::<Tagged>("Mixed"), None);
    assert_eq!(as_value::<[f16; 4]>("vec2u"), None);
}

#[test]
fn small_scalars_match_neither_floats_nor_part_of_a_word() {
    for (difference, expected) in [
        (as_elements::<u8>("array<f32>"), "packed only into u32 or i32, not into f32"),
        (as_elements::<i16>("array<Mixed>"), "packed only into u32 or i32, not into f32"),
        (as_elements::<u8>("array<vec3u>"), "not into the padding of vec3<u32>"),
        (as_elements::<u8>("Headed"), "in `items`"),
        (as_elements::<f16>("array<f32>"), "takes 4 bytes, not 2"),
        (as_elements::<u32>("array<vec4u>"), "takes 16 bytes, not 4"),
        (as_value::<[u8; 4]>("f32"), "byte 0 should hold f32, and holds u8"),
        (as_value::<u16>("u32"), "only 2 byte(s) of the word at byte 0 are filled"),
        (as_value::<[u8; 5]>("u32"), "the u8 at byte 4 is past the end"),
    ] {
        assert!(difference.as_ref().is_some_and(|it| it.contains(expected)), "{difference:?}");
    }
}

#[test]
fn one_accepted_type_does_not_let_another_through() {
    let mock = Mock::new();
    let (device, kernel) = (mock.open(0), kernels::taking(STRUCTS, &[("uniform", "One")]));
    for _ in 0..2 {
        assert_eq!(difference(device.launch(&kernel, ONE, (1f32,))), None);
        assert_eq!(difference(device.launch(&kernel, ONE, ([1f32],))), None);
        assert_ne!(difference(device.launch(&kernel, ONE, (1u32,))), None);
    }
}

#[test]
fn untyped_bytes_escape_the_type_but_not_the_size() {
    let (_mock, device) = Mock::opened();
    let kernel = kernels::taking(STRUCTS, &[(READ, "Headed"), ("uniform", "Mixed")]);
    let buffer = device.zeros::<u8>(4).unwrap();
    let launch = |stored, plain: usize| {
        let (stored, plain) = (buffer.slice(..stored).unwrap(), &[0u8; 8][..plain]);
        device.launch(&kernel, ONE, (Untyped(stored), Untyped(plain)))
    };
    launch(4, 8).unwrap();
    for (outcome, size) in [(launch(3, 8), 4), (launch(4, 7), 8)] {
        assert_fails!(outcome,
            Error::Argument { problem: ArgumentProblem::Size { expected, .. }, .. }
                if expected == size);
    }
}
