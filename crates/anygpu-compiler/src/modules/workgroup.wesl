// Reductions and scans over a workgroup.
//
// Every invocation calls them together, as it would a barrier, with its `local_invocation_index`.
// Values are combined in the order of that index, so `combine` need only be associative.

// How many invocations the workgroup has.
override SIZE: u32;
alias T = f32;
fn combine(earlier: T, later: T) -> T { return earlier + later; }

private var<workgroup> cells: array<T, SIZE>;

// All the values combined.
@if(subgroups) fn reduce(value: T, index: u32) -> T {
    _ = scan_subgroup(value, index);
    let total = combine_subgroups(SIZE);
    workgroupBarrier();
    return total;
}
@else fn reduce(value: T, index: u32) -> T {
    cells[index] = value;
    workgroupBarrier();
    for (var width = 1u; width < SIZE; width *= 2) {
        let at = 2 * width * index;
        if at + width < SIZE { cells[at] = combine(cells[at], cells[at + width]); }
        workgroupBarrier();
    }
    let total = cells[0];
    workgroupBarrier();
    return total;
}

// The values up to this invocation's, combined.
fn inclusive_scan(value: T, index: u32) -> T { return scan(value, index).through; }

// `initial` and the values before this invocation's, combined.
fn exclusive_scan(value: T, index: u32, initial: T) -> T {
    let before = scan(value, index).before;
    if index == 0 { return initial; }
    return combine(initial, before);
}

// For the first invocation, `before` means nothing.
private struct Scanned {
    before: T,
    through: T,
}

@if(subgroups) private fn scan(value: T, index: u32) -> Scanned {
    var own = scan_subgroup(value, index);
    let first = subgroupBroadcastFirst(index);
    if first > 0 {
        let earlier = combine_subgroups(first);
        own = Scanned(select(combine(earlier, own.before), earlier, index == first), combine(earlier, own.through));
    }
    workgroupBarrier();
    return own;
}
@else private fn scan(value: T, index: u32) -> Scanned {
    var through = value;
    for (var distance = 1u; distance < SIZE; distance *= 2) {
        cells[index] = through;
        workgroupBarrier();
        if index >= distance { through = combine(cells[index - distance], through); }
        workgroupBarrier();
    }
    cells[index] = through;
    workgroupBarrier();
    let before = cells[max(index, 1) - 1];
    workgroupBarrier();
    return Scanned(before, through);
}

// How many lanes the first subgroup has, which is as many as any other but the last.
@if(subgroups) private var<workgroup> lanes: u32;

// Scans within each subgroup, and leaves its total in the cell of its first invocation.
@if(subgroups) private fn scan_subgroup(value: T, index: u32) -> Scanned {
    let first = subgroupBroadcastFirst(index);
    let count = subgroupAdd(1u);
    var through = value;
    for (var distance = 1u; distance < count; distance *= 2) {
        let earlier = subgroupShuffleUp(through, distance);
        if index >= first + distance { through = combine(earlier, through); }
    }
    let before = subgroupShuffleUp(through, 1u);
    if index == first + count - 1 { cells[first] = through; }
    if index == 0 { lanes = count; }
    workgroupBarrier();
    return Scanned(before, through);
}

// The totals of the subgroups that start before invocation `end`, combined.
@if(subgroups) private fn combine_subgroups(end: u32) -> T {
    var total = cells[0];
    for (var first = lanes; first < end; first += lanes) { total = combine(total, cells[first]); }
    return total;
}
