//! What only the CPU's code generators can get wrong, at each width of vector.

use anygpu::{Device, Grid, Kernel};

use crate::child::in_child;

fn at_each_width(check: impl Fn(&Device)) {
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
fn an_unknown_width_is_named() {
    in_child(&[("ANYGPU_CPU_VECTOR_BITS", "512")], || {
        let error = Device::open("cpu".parse().unwrap()).unwrap_err().to_string();
        assert!(error.contains("ANYGPU_CPU_VECTOR_BITS is `512`"), "{error}");
    });
}
