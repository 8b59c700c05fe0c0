const CELLS = 8;

fn cell_of(x: f32) -> i32 {
    let cell = i32(floor(x));
    @if(periodic) return (cell % CELLS + CELLS) % CELLS;
    @else return clamp(cell, 0, CELLS - 1);
}
