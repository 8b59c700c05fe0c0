//! Words that the CPU loads or stores together, where each lane has them side by side.

use anygpu::{Device, Grid, Kernel, Untyped};

use crate::cpu_code::at_each_width;

/// Runs `body` over `x` and `out`, which are arrays of `element`, and compares all of `out`'s
/// buffer with the checker's. The views end inside a gang, and are aligned only to a word.
fn agrees_with_the_checker(device: &Device, (element, words): (&str, usize), body: &str) {
    let kernel = Kernel::wgsl(&format!(
        "struct Three {{ a: u32, b: f32, c: i32 }}
         struct Mixed {{ head: u32, place: vec3f, mass: f32, row: array<vec2u, 3> }}
         @group(0) @binding(0) var<storage> x: array<{element}>;
         @group(0) @binding(1) var<storage, read_write> out: array<{element}>;
         @group(0) @binding(2) var<uniform> n: u32;
         var<workgroup> tile: array<{element}, 64>;
         @compute @workgroup_size(64)
         fn main(@builtin(global_invocation_id) id: vec3u) {{
             let i = id.x; let t = i % 64; _ = arrayLength(&x) + n; {body}
         }}"
    ))
    .unwrap();
    let checker = Device::checker(&[]).unwrap();
    for (len, n) in [(0, 0_u32), (1, 3), (128, 8), (171, 7), (513, 5), (1600, 13)] {
        let [found, expected] = [device, &checker].map(|device| {
            let floats: Vec<_> = (1..=len * words + 9).map(|it| (it as f32).to_bits()).collect();
            let (x, mut out) = (device.upload(&floats).unwrap(), device.upload(&floats).unwrap());
            let x = Untyped(x.slice(5..5 + len * words).unwrap());
            let view = Untyped(out.slice_mut(1..1 + len * words).unwrap());
            device.launch(&kernel, Grid::threads(192), (x, view, n)).unwrap();
            out.to_vec().unwrap()
        });
        assert!(found == expected, "{len} of {element}, with n = {n}: {body}");
    }
}

#[test]
fn vectors_and_structs_move_whole() {
    let elements = [("vec2f", 2), ("vec3u", 4), ("vec4i", 4), ("Three", 3), ("Mixed", 16)];
    at_each_width(|device| {
        for element in elements {
            for body in [
                "out[i] = x[i];",
                "out[191 - i] = x[2 * i + 1];",
                "out[i * 77 % 192] = x[i * i % 200];",
                "if i % 50 != 3 { out[i] = x[i32(i * n) - 9]; }",
                "tile[t] = x[i]; workgroupBarrier(); out[i] = tile[63 - t];",
                "tile[t * 5 % 64] = x[i]; workgroupBarrier(); out[i] = tile[t * n];",
            ] {
                agrees_with_the_checker(device, element, body);
            }
        }
        agrees_with_the_checker(device, elements[4], "out[i].row[t % 3] = x[i].row[i * n % 4];");
    });
}

#[test]
fn neighbouring_elements_move_together() {
    at_each_width(|device| {
        for body in [
            "out[i] = x[2 * i];",
            "out[i] = x[3 * i + 2] ^ x[3 * i] * 3 ^ x[3 * i + 1] * 5;",
            "let at = i * n; out[i] = x[at + 1] ^ x[at - 2] * 3 ^ x[at] * 5 ^ x[at + 2] * 7;",
            "out[2 * i] = x[2 * i + 1]; out[2 * i + 1] = x[2 * i];",
            "for (var k = 0u; k < 4; k++) { out[i * 4 + k] = x[i * 8 + 7 - k]; }",
            "for (var k = 0u; k < 4; k++) { out[i * (n + 4) + k] = x[i * n + k]; }",
            "var sum = 0u; for (var k = 0u; k < n; k++) { sum = sum * 3 + x[i * n + k]; } out[i] = sum;",
            "for (var k = -2; k < i32(n) - 4; k++) { out[i32(i * (n + 1)) + k + 2] = x[i32(i * 7) + k]; }",
            "for (var k = 0xfffffffau; k < 0xfffffffcu + n % 4; k++) { out[i] += x[i * n + k]; }",
            "let at = 4 * i; out[at] = 1; out[at + 1] = out[at] + out[at + 2]; out[at + 2] = 3; out[at + 3] = 4;",
        ] {
            agrees_with_the_checker(device, ("u32", 1), body);
        }
    });
}

/// Four words at the last element would reach into the next page.
#[cfg(unix)]
#[test]
fn no_load_passes_the_end_of_its_buffer() {
    const HALF: usize = 1 << 16;
    at_each_width(|device| {
        // SAFETY: a new private mapping, whose second half is then made unreadable.
        let end = unsafe {
            let (access, flags) =
                (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
            let middle =
                libc::mmap(std::ptr::null_mut(), 2 * HALF, access, flags, -1, 0).byte_add(HALF);
            assert_eq!(libc::mprotect(middle, HALF, libc::PROT_NONE), 0);
            middle.cast::<u32>()
        };
        for (len, sum) in [
            (192, "x[3 * i] + x[3 * i + 1] + x[3 * i + 2]"),
            (127, "x[2 * i]"),
            (3, "x[i % 3] + x[i % 3 + 3]"),
        ] {
            let kernel = Kernel::wgsl(&format!(
                "@group(0) @binding(0) var<storage> x: array<u32>;
                 @group(0) @binding(1) var<storage, read_write> out: array<u32>;
                 @compute @workgroup_size(64)
                 fn main(@builtin(local_invocation_index) i: u32) {{ out[i] = {sum} + 1; }}"
            ))
            .unwrap();
            // SAFETY: the first half is zeroed, never unmapped, and used by nothing else.
            let x = unsafe { device.adopt(end.sub(len), len, ()) }.unwrap();
            let mut out = device.zeros::<u32>(64).unwrap();
            device.launch(&kernel, Grid::threads(64), (&x, &mut out)).unwrap();
            assert_eq!(out.to_vec().unwrap(), [1; 64]);
        }
    });
}
