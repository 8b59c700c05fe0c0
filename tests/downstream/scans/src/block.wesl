// A scan within one workgroup. Its importer sets the type, the operator and the workgroup's size.

alias T = f32;
const SIZE = 64u;
fn combine(a: T, b: T) -> T { return a + b; }

var<workgroup> partial: array<T, SIZE>;

// Combines the values of the lanes up to this one. The whole workgroup must call it together.
fn inclusive(lane: u32, value: T) -> T {
    var result = value;
    for (var distance = 1u; distance < SIZE; distance *= 2) {
        partial[lane] = result;
        workgroupBarrier();
        if lane >= distance {
            result = combine(partial[lane - distance], result);
        }
        workgroupBarrier();
    }
    return result;
}
