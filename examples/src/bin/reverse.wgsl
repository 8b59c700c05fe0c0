@group(0) @binding(0) var<storage, read_write> data: array<u32>;

var<workgroup> tile: array<u32, 8>;

@compute @workgroup_size(8)
fn racy(@builtin(local_invocation_index) i: u32) {
    tile[i] = data[i];
    data[i] = tile[7 - i];
}

@compute @workgroup_size(8)
fn sound(@builtin(local_invocation_index) i: u32) {
    tile[i] = data[i];
    workgroupBarrier();
    data[i] = tile[7 - i];
}
