//! The WGSL that a Rust type declares.
#![allow(
    non_camel_case_types,
    clippy::upper_case_acronyms,
    reason = "some structs take names that WGSL has"
)]

use anygpu::{Declarations, Device, Error, Grid, Kernel, Layout, f16};
use bytemuck::{Pod, Zeroable};

macro_rules! structs {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Pod, Zeroable, Layout)]
        #[repr(C)]
        $item
    )*};
}

structs! {
    struct Body { position: [f32; 3], mass: f32 }
    struct Loose { mass: f32, position: [f32; 3] }
    struct Light { power: f32, _gap: [u8; 12], position: [f32; 3], _end: [u32; 5] }
    struct Scene { first: Body, rest: [Body; 2], turn: [[f32; 4]; 3] }
    struct Shifted { id: u32, body: Body }
    struct Late { _gap: [u32; 3], value: u32 }
    struct LateHalf { _gap: u16, value: f16 }
    struct Rgb { r: u8, g: u8, b: u8 }
    struct Pixel { colour: Rgb, alpha: u8, depth: f16, id: i16, name: [u8; 8] }
    struct Wide { total: f64, ids: [u64; 2], halves: [f16; 4] }
    struct Pair(f32, i32);
    struct vec3 { r#type: u32, type_: u32, target: u32, größe: u32 }
    struct NULL { inner: vec3, none: [u32; 0] }
    struct Flag { on: u8, _gap: [u8; 3] }
    struct Holder { flag: Flag }
    struct Blank { _gap: u32 }
}

#[derive(Clone, Copy, Pod, Zeroable, Layout)]
#[repr(transparent)]
struct Wrapper<T>(T);

#[derive(Clone, Copy, Pod, Zeroable, Layout)]
#[repr(C, packed)]
struct Crammed {
    small: u32,
    large: f64,
    last: u32,
}

/// The type's name and then its declarations, on one line.
///
/// It also checks that a kernel which has them takes the type, as a value and as an element.
fn declared<T: Layout>() -> String {
    let mut declarations = Declarations::new();
    let name = T::declare_wgsl(&mut declarations).unwrap();
    let source = format!(
        "{declarations}
        @group(0) @binding(0) var<uniform> given: {name};
        @group(0) @binding(1) var<storage, read_write> copies: array<{name}>;
        @compute @workgroup_size(1) fn main() {{ copies[1] = given; }}"
    );
    let (device, kernel) = (Device::checker(&[]).unwrap(), Kernel::wgsl(&source).unwrap());
    assert_eq!(kernel.parameters()[1].array_stride(), Some(size_of::<T>() as u64), "{source}");
    let mut copies = device.zeros::<T>(2).unwrap();
    device.launch(&kernel, Grid::groups(1), (T::zeroed(), &mut copies)).unwrap();
    format!("{name} {declarations}").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn an_array_is_a_vector_or_a_matrix_where_the_stride_allows() {
    assert_eq!(declared::<i32>(), "i32");
    assert_eq!(declared::<[f32; 1]>(), "array<f32, 1>");
    assert_eq!(declared::<[f32; 3]>(), "array<f32, 3>");
    assert_eq!(declared::<[f32; 4]>(), "vec4<f32>");
    assert_eq!(declared::<[[f32; 2]; 3]>(), "mat3x2<f32>");
    assert_eq!(declared::<[[f32; 3]; 4]>(), "array<array<f32, 3>, 4>");
    assert_eq!(declared::<[[f32; 4]; 5]>(), "array<vec4<f32>, 5>");
    assert_eq!(declared::<[[u32; 4]; 4]>(), "array<vec4<u32>, 4>");
}

#[test]
fn members_are_at_the_offsets_of_their_fields() {
    assert_eq!(declared::<Loose>(), "Loose struct Loose { mass: f32, position: array<f32, 3>, }");
    assert_eq!(
        declared::<Light>(),
        "Light struct Light { power: f32, @size(32) position: vec3<f32>, }"
    );
    assert_eq!(declared::<Late>(), "Late struct Late { @size(12) _padding: u32, value: u32, }");
    assert!(declared::<LateHalf>().ends_with("{ _padding: f16, value: f16, }"));
    assert!(declared::<Wide>().starts_with("Wide enable f16; enable wgpu_f64; struct"));
    assert!(declared::<Shifted>().contains("position: array<f32, 3>"));
}

#[test]
fn small_integers_become_words() {
    assert_eq!(declared::<[u8; 4]>(), "u32");
    assert_eq!(declared::<[[i16; 3]; 2]>(), "array<u32, 3>");
    assert_eq!(declared::<[Rgb; 4]>(), "array<u32, 3>");
    assert_eq!(
        declared::<Pixel>(),
        "Pixel struct Pixel { colour_alpha: u32, depth_id: u32, name: vec2<u32>, }"
    );
}

#[test]
fn names_are_escaped() {
    assert_eq!(declared::<Pair>(), "Pair struct Pair { field0: f32, field1: i32, }");
    assert_eq!(
        declared::<NULL>(),
        "NULL_ struct vec3_ { type_: u32, type_2: u32, target_: u32, größe: u32, } \
         struct NULL_ { inner: vec3_, }"
    );
}

#[test]
fn each_struct_is_declared_once() {
    assert_eq!(
        declared::<Scene>(),
        "Scene struct Body { position: vec3<f32>, mass: f32, } \
         struct Scene { first: Body, rest: array<Body, 2>, turn: mat3x4<f32>, }"
    );
    let mut all = Declarations::new();
    let names = [
        Scene::declare_wgsl(&mut all),
        Body::declare_wgsl(&mut all),
        Shifted::declare_wgsl(&mut all),
        Wrapper::<f32>::declare_wgsl(&mut all),
        Wrapper::<u32>::declare_wgsl(&mut all),
        Wrapper::<f32>::declare_wgsl(&mut all),
    ];
    assert_eq!(
        names.map(Result::unwrap),
        ["Scene", "Body", "Shifted", "Wrapper", "Wrapper_2", "Wrapper"]
    );
    assert!(all.structs().contains("body: Body_2"), "{all}");
    Kernel::wgsl(&format!("{all} @compute @workgroup_size(1) fn main() {{}}")).unwrap();
}

#[test]
fn a_type_that_wgsl_cannot_express_says_why() {
    let mut none = Declarations::new();
    for (outcome, expected) in [
        (u8::declare_wgsl(&mut none), "`u8` has no WGSL type: 8-bit and 16-bit integers must fill"),
        (
            Holder::declare_wgsl(&mut none),
            "in `flag`, in `on`, 8-bit and 16-bit integers must fill",
        ),
        (
            Crammed::declare_wgsl(&mut none),
            "in `large`, its f64 is aligned to 4 byte(s), and needs 8",
        ),
        (Blank::declare_wgsl(&mut none), "it is all padding"),
        (<[f32; 0]>::declare_wgsl(&mut none), "it has no bytes"),
    ] {
        let error = outcome.unwrap_err();
        assert!(
            matches!(error, Error::Layout { .. }) && error.to_string().contains(expected),
            "{error}"
        );
    }
    assert_eq!(none.to_string(), "");
}
