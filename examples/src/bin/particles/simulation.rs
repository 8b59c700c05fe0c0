//! All the work on the device.

use anygpu::{Buffer, Device, Graph, Grid, Launcher, Packed, Result};

pub(crate) use kernels::{BOND, CELL, Particle};
use kernels::{Member, SLOTS, World, drift, kick, sort};

#[anygpu::wgsl("kernels.wgsl")]
mod kernels {}

/// Particles and their cell list. `kernels.wgsl` says what each buffer holds.
pub(crate) struct Simulation {
    world: World,
    particles: Buffer<Particle>,
    counts: Buffer<u32>,
    arrivals: Buffer<[u32; SLOTS as usize]>,
    members: Buffer<[Member; SLOTS as usize]>,
    occupied: Buffer<u32>,
    groups: Buffer<u32>,
}

/// Sums over all the particles.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub(crate) kinetic: f64,
    pub(crate) potential: f64,
    pub(crate) momentum: [f64; 2],
    /// The particles in the cell list, which leaves out any that overflow a cell.
    pub(crate) count: u32,
    pub(crate) occupied_cells: u32,
}

impl Simulation {
    pub(crate) fn new(device: &Device, particles: &[Particle], cells_across: u32) -> Result<Self> {
        let cells = cells_across.pow(2) as usize;
        let mut simulation = Self {
            world: World::new(cells_across, 0.0),
            particles: device.upload(particles)?,
            counts: device.zeros(cells)?,
            arrivals: device.zeros(cells)?,
            members: device.zeros(cells)?,
            occupied: device.zeros(1 + cells)?,
            groups: device.upload(&[0, 1, 1])?,
        };
        // A step that takes no time finds the first forces.
        simulation.step(device, 0.0)?;
        Ok(simulation)
    }

    /// A graph that advances the particles by `dt` each time that it is replayed.
    pub(crate) fn capture_step(&mut self, device: &Device, dt: f32) -> Result<Graph> {
        device.capture(|stream| self.step(stream, dt))
    }

    fn step(&mut self, on: &impl Launcher, dt: f32) -> Result<()> {
        let (world, all) = (World { dt, ..self.world }, Grid::threads(self.particles.len()));
        on.fill(&mut self.counts, 0)?;
        on.fill(self.occupied.slice_mut(..1)?, 0)?;
        on.fill(self.groups.slice_mut(..1)?, 0)?;

        let Self { particles, counts, arrivals, occupied, groups, .. } = self;
        drift(on, all, world, particles, counts, arrivals, occupied, groups)?;

        // Only the device knows how many cells are occupied now.
        let Self { particles, counts, arrivals, members, occupied, .. } = self;
        sort::indirect(on, &self.groups, particles, counts, arrivals, members, occupied)?;

        let Self { particles, counts, members, occupied, .. } = self;
        kick::indirect(on, &self.groups, world, particles, counts, members, occupied)
    }

    pub(crate) fn totals(&self) -> Result<Totals> {
        let mut totals = Totals {
            count: self.counts.map()?.iter().map(|&count| count.min(SLOTS)).sum(),
            occupied_cells: self.occupied.slice(..1)?.map()?[0],
            ..Totals::default()
        };
        for particle in self.particles.map()?.iter() {
            let [x, y] = particle.velocity.map(f64::from);
            totals.kinetic += (x * x + y * y) / 2.0;
            totals.potential += f64::from(particle.potential);
            totals.momentum = [totals.momentum[0] + x, totals.momentum[1] + y];
        }
        Ok(totals)
    }

    /// A square picture of the box, with four bytes for each pixel.
    pub(crate) fn draw(&mut self, on: &impl Launcher, width: u32) -> Result<Buffer<u8>> {
        let Self { world, particles, counts, members, .. } = self;
        let side = width as usize;
        let (grid, mut pixels) = (Grid::threads_2d(side, side), on.zeros(4 * side * side)?);
        kernels::draw(on, grid, *world, particles, counts, members, Packed(&mut pixels), width)?;
        Ok(pixels)
    }
}
