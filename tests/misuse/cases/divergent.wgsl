override size: u32;

@compute @workgroup_size(size)
fn fine() {}

@compute @workgroup_size(64)
fn hangs(@builtin(local_invocation_index) lane: u32) {
    if lane == 0 { workgroupBarrier(); }
}
