//! Views that wgpu cannot bind as their types are declared.

use anygpu_compiler::{Passing, Variant};
use anygpu_hal::{Device as _, ErrorKind, Result};
use wgpu::Features;

use super::{buffer_with, kind, on_each_adapter, on_each_adapter_as, read_all, variant_of};
use crate::command::{Argument, Groups, launch};
use crate::device::Device;
use crate::resource::Kernel;

/// Where the input's part of the buffer starts. Any adapter can bind there.
const HALF: u64 = 4096;

/// Runs `kernel` on an output and an input that are `offset` into the halves of one buffer, and
/// returns the output. Nothing else may change.
fn run(device: &Device, kernel: &Kernel, lens: [u64; 2], offset: u64) -> Result<Vec<u8>> {
    // These bytes make a normal number of any float type, at any offset.
    let byte = |index: u64| 0x30 + (index.wrapping_sub(offset) % HALF % 23) as u8;
    let before: Vec<_> = (0..2 * HALF).map(byte).collect();
    let memory = buffer_with(device, &before)?;
    let views = [memory.slice(offset, lens[0]), memory.slice(HALF + offset, lens[1])];
    let arguments = views.map(Argument::Buffer);
    (device.queue)
        .enqueue(|queue| launch(queue, &device.blitter, kernel, &arguments, Groups::linear(1)))?;
    let (mut after, output) =
        (read_all(device, &memory)?, offset as usize..(offset + lens[0]) as usize);
    let written = after.splice(output.clone(), before[output].iter().copied()).collect();
    assert!(after == before, "a byte outside the output changed, at offset {offset}");
    Ok(written)
}

/// A kernel with these declarations, whose 16 invocations run `body`.
fn source(declarations: &str, [output, input]: [&str; 2], body: &str) -> String {
    format!(
        "{declarations}
         @group(0) @binding(0) var<storage, read_write> o: {output};
         @group(0) @binding(1) {input};
         @compute @workgroup_size(16) fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}"
    )
}

/// Checks that the kernel gives at each offset what it gives at the start, with no staging.
fn check(needs: Features, source: &str, lens: [u64; 2], offsets: &[u64]) {
    on_each_adapter(|device| {
        if !device.context().device.features().contains(needs) {
            return Ok(());
        }
        let kernel = Kernel::from_wgsl(device.context(), source)?;
        let expected = run(device, &kernel, lens, 0)?;
        for &offset in offsets {
            assert_eq!(run(device, &kernel, lens, offset)?, expected, "at {offset}: {source}");
        }
        assert!(!kernel.staging_notice.is_completed(), "{source}");
        Ok(())
    });
}

#[test]
fn arrays_are_read_and_written_at_any_byte() {
    for (needs, enable, element, stride) in [
        (Features::empty(), "", "u32", 4),
        (Features::empty(), "", "vec4f", 16),
        (Features::empty(), "", "vec3i", 16),
        (Features::empty(), "", "mat2x3f", 32),
        (Features::SHADER_F16, "enable f16;", "f16", 2),
        (Features::SHADER_F16, "enable f16;", "vec3h", 8),
        (Features::SHADER_F64, "enable wgpu_f64;", "vec2<f64>", 16),
    ] {
        let types = [format!("array<{element}>"), format!("var<storage> x: array<{element}>")];
        // Some reads and some writes are past the end.
        let body = "o[i] = x[arrayLength(&o) - 1u - i] + o[i];";
        let source = source(enable, types.each_ref().map(String::as_str), body);
        check(needs, &source, [13 * stride, 11 * stride], &[1, 2, 3, 4, 8, 255]);
    }
}

#[test]
fn structs_keep_their_members_and_their_padding() {
    let declarations = "
        enable f16;
        struct Item { a: vec3f, b: f16, c: array<vec2<i32>, 2>, d: mat2x2f, e: vec2h }
        struct List { first: u32, items: array<Item> }
        fn item(i: u32) -> Item { return x.items[i]; }";
    let body = "
        let unused = &x.items[i];
        if i == 0u { o.first = x.first + arrayLength(&x.items); }
        if i % 2u == 0u {
            o.items[i] = item(i + 1u);
        } else {
            o.items[i].a[i] = x.items[i].d[i / 4u][i % 3u];
            o.items[i].c[i - 3u].y = x.items[0].c[1][i];
            o.items[i].e.y = x.items[i].b;
        }";
    let source = source(declarations, ["List", "var<storage> x: List"], body);
    check(Features::SHADER_F16, &source, [16 + 9 * 64, 16 + 6 * 64], &[1, 2, 4, 16]);
    check(Features::SHADER_F16, &source, [16, 16], &[16]);
}

#[test]
fn a_uniform_is_bound_anywhere_in_a_buffer_that_is_written() {
    let declarations = "struct Scale { by: vec4<u32>, table: array<vec4<u32>, 3> }";
    let body = "o[i] = x.by[i % 4u] * x.table[i / 4u].z;";
    let source = source(declarations, ["array<u32>", "var<uniform> x: Scale"], body);
    on_each_adapter(|device| {
        let kernel = Kernel::from_wgsl(device.context(), &source)?;
        let word =
            |at: u32| u32::from_le_bytes([0, 1, 2, 3].map(|it| 0x30 + ((4 * at + it) % 23) as u8));
        let expected = (0..16).map(|i| word(i % 4).wrapping_mul(word(6 + 4 * (i / 4).min(2))));
        let expected: Vec<_> = expected.flat_map(u32::to_le_bytes).collect();
        for offset in [0, 3, 4, 16] {
            assert_eq!(run(device, &kernel, [64, 64], offset)?, expected, "at {offset}");
        }
        assert!(!kernel.staging_notice.is_completed());
        Ok(())
    });
}

#[test]
fn atomics_of_several_types_share_a_struct() {
    let declarations = "
        struct Totals {
            count: atomic<u32>, low: atomic<i32>, high: atomic<i32>, sum: atomic<f32>,
            plain: vec2f, each: array<atomic<i32>>,
        }";
    let body = "
        let signed = i32(i) - 9;
        atomicAdd(&o.count, x[i]);
        atomicMin(&o.low, signed);
        atomicMax(&o.high, signed);
        atomicAdd(&o.sum, 8.0);
        if i == 0u { o.plain = o.plain.yx; }
        let old = atomicSub(&o.each[i], signed);
        loop {
            let seen = atomicLoad(&o.each[i]);
            let outcome = atomicCompareExchangeWeak(&o.each[i], seen, seen * old);
            if outcome.exchanged { atomicAdd(&o.count, u32(outcome.old_value)); break; }
        }
        atomicAdd(&o.count, u32(atomicMin(&o.each[i], -signed)));";
    let source = source(declarations, ["Totals", "var<storage> x: array<u32>"], body);
    check(Features::SHADER_FLOAT32_ATOMIC, &source, [24 + 10 * 4, 64], &[4, 8]);
}

#[test]
fn an_atomic_that_would_lie_in_two_words_has_no_variant() {
    let types = ["array<atomic<u32>>", "var<storage> x: array<vec4u>"];
    let source = source("", types, "atomicAdd(&o[0], x[i].w);");
    on_each_adapter(|device| {
        let compile = |passing: [Passing; 2]| {
            let variant = Variant { is_indirect: false, passing: passing.into() };
            kind(device.compile_variant(&variant_of(&source, variant)))
        };
        assert_eq!(compile([Passing::AsDeclared, Passing::Aligned(1)]), None);
        assert_eq!(
            compile([Passing::Aligned(2), Passing::AsDeclared]),
            Some(ErrorKind::Unsupported)
        );
        Ok(())
    });
}

#[test]
fn a_view_is_staged_where_its_flat_binding_is_one_too_many() {
    // The default limits allow eight storage bindings.
    let declare = |at| format!("@group(0) @binding({at}) var<storage> s{at}: u32;");
    let others: String = (2..9).map(declare).collect();
    let body = "o[i] = x[i] + s2 + s3 + s4 + s5 + s6 + s7 + s8;";
    let source = source(&others, ["array<u32>", "var<uniform> x: vec4u"], body);
    on_each_adapter_as(
        |config| config.limits = wgpu::Limits::defaults(),
        |device| {
            let kernel = Kernel::from_wgsl(device.context(), &source)?;
            let memory = buffer_with(device, &[[0; 16], [2; 16], [1; 16]].concat())?;
            let views = [(0, 16), (16, 16)].into_iter().chain([(32, 4); 7]);
            let arguments: Vec<_> =
                views.map(|(offset, len)| Argument::Buffer(memory.slice(offset, len))).collect();
            device.queue.enqueue(|queue| {
                launch(queue, &device.blitter, &kernel, &arguments, Groups::linear(1))
            })?;
            assert_eq!(read_all(device, &memory)?[..16], [9; 16]);
            assert!(kernel.staging_notice.is_completed());
            Ok(())
        },
    );
}
