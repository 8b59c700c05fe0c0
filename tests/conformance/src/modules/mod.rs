//! The modules that every kernel can import.

mod math;
mod random;
mod workgroup;

use anygpu::{Device, Grid, Kernel};

use crate::Case;
use crate::check::Checked;

pub(crate) const GROUPS: [&[Case]; 3] = [math::CASES, random::CASES, workgroup::CASES];

/// What `body` returns for each `x` of `inputs`, with `import` in scope. Both are `vec4u`s.
fn map(device: &Device, import: &str, body: &str, inputs: &[[u32; 4]]) -> Checked<Vec<[u32; 4]>> {
    let kernel = Kernel::wgsl(&format!(
        "import anygpu::{import};
         @group(0) @binding(0) var<storage, read_write> data: array<vec4u>;
         fn f(x: vec4u) -> vec4u {{ {body} }}
         @compute @workgroup_size(32) fn main(@builtin(global_invocation_id) id: vec3u) {{
             if id.x < arrayLength(&data) {{ data[id.x] = f(data[id.x]); }}
         }}"
    ))?;
    let mut data = device.upload(inputs)?;
    device.launch(&kernel, Grid::threads(inputs.len()), (&mut data,))?;
    Ok(data.to_vec()?)
}
