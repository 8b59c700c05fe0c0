@if(doubled) import runtime::twice::twice;

alias K = u32;
alias V = f32;
const FIRST = K(1);
const STEP = 1u;
struct Pair { key: K, value: V }

@group(0) @binding(0) var<storage, read_write> values: array<V>;
@group(0) @binding(1) var<storage, read_write> pairs: array<Pair>;
@group(0) @binding(2) var<storage, read_write> count: u32;
var<immediate> value: V;

@compute @workgroup_size(1) fn fill() { values[0] = value; }
@compute @workgroup_size(1) fn pair() { pairs[0] = Pair(FIRST, value); }

@compute @workgroup_size(1)
fn advance() {
    count += STEP;
    @if(doubled) count = twice(count);
    @if(squared) count = package::square::square(count);
}
