//! Where the particles start.

use crate::simulation::{BOND, CELL, Particle};

/// Two round crystals that are about to hit each other off centre, and the cells across their box.
pub(crate) fn collision(count: u32, speed: f32) -> (Vec<Particle>, u32) {
    let sites = crystal(count.div_ceil(2));
    let radius = sites.iter().map(|[x, y]| x.hypot(*y)).fold(0.0, f32::max) + BOND;
    // A cell's nine neighbours differ only if there are three across.
    let cells_across = ((6.0 * radius / CELL) as u32).max(3);
    let middle = cells_across as f32 * CELL / 2.0;
    let mirrored = sites.iter().flat_map(|&site| [(site, 1.0), (site, -1.0)]);
    let particles = mirrored.take(count as usize).map(|([x, y], sign)| Particle {
        position: [x - 0.95 * radius, y - 0.35 * radius].map(|it| middle + sign * it),
        velocity: [sign * speed, 0.0],
        ..Particle::default()
    });
    (particles.collect(), cells_across)
}

/// The `count` sites of a triangular lattice that are nearest to the origin.
fn crystal(count: u32) -> Vec<[f32; 2]> {
    let reach = count.isqrt() as i32;
    let steps = || -reach..=reach;
    let mut sites: Vec<_> = steps().flat_map(|i| steps().map(move |j| (i, j))).collect();
    sites.sort_by_key(|(i, j)| i * i + i * j + j * j);
    let place = |(i, j): (i32, i32)| [i as f32 + j as f32 / 2.0, j as f32 * 0.75_f32.sqrt()];
    sites.into_iter().take(count as usize).map(|site| place(site).map(|it| BOND * it)).collect()
}
