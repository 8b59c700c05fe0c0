//! What only the CPU's code generators can get wrong, at each width of vector.

use anygpu::{Device, Grid, Kernel};

use crate::child::in_child;

pub(crate) fn at_each_width(check: impl Fn(&Device)) {
    for bits in ["128", "256"] {
        in_child(&[("ANYGPU_CPU_VECTOR_BITS", bits)], || {
            check(&Device::open("cpu".parse().unwrap()).unwrap())
        });
    }
}

#[test]
fn a_large_array_is_written_down_its_columns_at_any_alignment() {
    const SIDE: u32 = 1536;
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
         @group(0) @binding(1) var<uniform> side: u32;
         @compute @workgroup_size(16, 16)
         fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) t: vec3u) {
             let at = (group.x * 16 + t.y) * side + group.y * 16 + t.x;
             out[at] = at + 1;
         }",
    )
    .unwrap();
    at_each_width(|device| {
        let len = (SIDE * SIDE) as usize;
        for start in [0, 1, 8] {
            let mut out = device.zeros::<u32>(len + 16).unwrap();
            // The last few stores fall outside the view.
            let mut view = out.slice_mut(start..start + len - 5).unwrap();
            device
                .launch(&kernel, Grid::threads_2d(SIDE as usize, SIDE as usize), (&mut view, SIDE))
                .unwrap();
            let mut expected = vec![0; start];
            expected.extend(1..=SIDE * SIDE - 5);
            expected.resize(len + 16, 0);
            assert!(out.to_vec().unwrap() == expected, "from element {start}");
        }
    });
}

/// Each turn moves every value along by one, so the repeat is one long cycle of copies.
#[test]
fn a_loop_carries_more_values_than_there_are_registers() {
    const VALUES: u32 = 40;
    let each = |line: &dyn Fn(u32) -> String| (0..VALUES).map(line).collect::<String>();
    for seed in ["i", "turns"] {
        let kernel = Kernel::wgsl(&format!(
            "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
             @group(0) @binding(1) var<uniform> turns: u32;
             @compute @workgroup_size(64)
             fn main(@builtin(local_invocation_index) i: u32) {{
                 {}
                 for (var turn = 0u; turn < turns; turn++) {{ let v{VALUES} = v0; {} }}
                 {}
             }}",
            each(&|n| format!("var v{n} = {seed} * 100 + {n};")),
            each(&|n| format!("v{n} = v{};", n + 1)),
            each(&|n| format!("out[i * {VALUES} + {n}] = v{n};")),
        ))
        .unwrap();
        at_each_width(|device| {
            let (mut out, turns) = (device.zeros::<u32>(64 * VALUES as usize).unwrap(), 47_u32);
            device.launch(&kernel, Grid::threads(64), (&mut out, turns)).unwrap();
            let base = |i: u32| if seed == "i" { i * 100 } else { turns * 100 };
            let expected =
                (0..64).flat_map(|i| (0..VALUES).map(move |n| base(i) + (n + turns) % VALUES));
            assert_eq!(out.to_vec().unwrap(), expected.collect::<Vec<_>>());
        });
    }
}

#[test]
fn division_by_a_constant_is_exact() {
    const DIVISORS: [u32; 10] =
        [3, 6, 7, 641, 1000, 65_537, (1 << 31) - 1, 1 << 31, (1 << 31) + 1, u32::MAX];
    let line = |(at, divisor): (usize, &u32)| {
        let signed = divisor.cast_signed();
        format!("out[i * 10 + {at}] = vec2(x[i] / {divisor}u, u32(i32(x[i]) % i32({signed})));")
    };
    let kernel = Kernel::wgsl(&format!(
        "@group(0) @binding(0) var<storage> x: array<u32>;
         @group(0) @binding(1) var<storage, read_write> out: array<vec2u>;
         @compute @workgroup_size(64)
         fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x; {} }}",
        DIVISORS.iter().enumerate().map(line).collect::<String>()
    ))
    .unwrap();
    let multiples = DIVISORS.iter().flat_map(|&it| [0, it, u32::MAX / it * it, it.wrapping_neg()]);
    let x: Vec<_> = multiples.flat_map(|it| [it.wrapping_sub(1), it, it.wrapping_add(1)]).collect();
    let of = |x: u32| {
        DIVISORS.map(|it| [x / it, x.cast_signed().wrapping_rem(it.cast_signed()).cast_unsigned()])
    };
    at_each_width(|device| {
        let mut out = device.zeros::<[u32; 2]>(10 * x.len()).unwrap();
        device
            .launch(&kernel, Grid::threads(x.len()), (&device.upload(&x).unwrap(), &mut out))
            .unwrap();
        assert_eq!(out.to_vec().unwrap(), x.iter().flat_map(|&x| of(x)).collect::<Vec<_>>());
    });
}

/// Most gangs' indices form a run, and those at the end of a row or of the array do not.
#[test]
fn indices_that_are_usually_consecutive() {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage> x: array<u32>;
         @group(0) @binding(1) var<storage, read_write> out: array<u32>;
         @group(0) @binding(2) var<uniform> width: u32;
         @compute @workgroup_size(64)
         fn main(@builtin(global_invocation_id) id: vec3u) {
             let row = id.x / width;
             let column = id.x % width;
             if id.x % 200 != 7 {
                 out[row * (width + 1) + column] = x[row] + x[max(id.x, 3) - 3];
             }
         }",
    )
    .unwrap();
    at_each_width(|device| {
        let (x, width): (Vec<u32>, _) = ((0..900).map(|it| it * it + 1).collect(), 101);
        let (mut out, mut expected) = (device.zeros::<u32>(1000).unwrap(), vec![0; 1100]);
        for i in (0..1024).filter(|i| i % 200 != 7) {
            expected[i + i / width] = x[i / width] + x.get(i.max(3) - 3).unwrap_or(&0);
        }
        device
            .launch(
                &kernel,
                Grid::threads(1024),
                (&device.upload(&x).unwrap(), &mut out, width as u32),
            )
            .unwrap();
        assert_eq!(out.to_vec().unwrap(), expected[..1000]);
    });
}

#[test]
fn an_unknown_width_is_named() {
    in_child(&[("ANYGPU_CPU_VECTOR_BITS", "512")], || {
        let error = Device::open("cpu".parse().unwrap()).unwrap_err().to_string();
        assert!(error.contains("ANYGPU_CPU_VECTOR_BITS is `512`"), "{error}");
    });
}
