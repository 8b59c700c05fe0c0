//! Twelve ordinary kernels, at small sizes.

use anygpu::{Device, Grid, Kernel, Layout};
use bytemuck::{Pod, Zeroable};

use crate::check::{Checked, close, ensure, floats, noise, same};

cases! { Case:
    triad,
    dot,
    transpose,
    matmul,
    stencil,
    histogram,
    scan,
    spmv,
    mandelbrot,
    nbody,
    black_scholes,
    kmeans_assign,
}

macro_rules! kernel {
    ($name:literal) => {
        Kernel::wgsl(include_str!(concat!("../kernels/", $name, ".wgsl")))?
    };
}

/// The parameters of a kernel that takes a count, and then floats.
#[derive(Clone, Copy, Pod, Zeroable, Layout)]
#[repr(C, packed)]
struct CountAnd<T>(u32, T);

fn signed(seed: u64, len: usize) -> Vec<f32> {
    floats(seed, len, -1.0, 1.0)
}

fn table<T>(len: usize, entry: impl Fn(usize) -> T) -> Vec<T> {
    (0..len).map(entry).collect()
}

fn product(a: f32, b: f32) -> f64 {
    f64::from(a) * f64::from(b)
}

fn triad(device: &Device) -> Checked {
    let n = 1003;
    let (b, c, mut a) = (signed(1, n), signed(2, n), device.zeros::<f32>(n)?);
    let arguments = (&mut a, &device.upload(&b)?, &device.upload(&c)?, CountAnd(n as u32, 3.0f32));
    device.launch(&kernel!("triad"), Grid::threads(n), arguments)?;
    close(&a.to_vec()?, &table(n, |i| f64::from(b[i]) + product(3.0, c[i])), 1e-6)
}

fn dot(device: &Device) -> Checked {
    let (n, per_group) = (5000usize, 2048);
    let groups = n.div_ceil(per_group);
    let (x, y, mut partial) = (signed(3, n), signed(4, n), device.zeros::<f32>(groups)?);
    let arguments = (&mut partial, &device.upload(&x)?, &device.upload(&y)?, n as u32);
    device.launch(&kernel!("dot"), Grid::groups(groups), arguments)?;
    let sum = |group| (group * per_group..n).take(per_group).map(|i| product(x[i], y[i])).sum();
    close(&partial.to_vec()?, &table(groups, sum), 1e-4)
}

fn transpose(device: &Device) -> Checked {
    let n = 48;
    let (source, mut target) = (signed(5, n * n), device.zeros::<f32>(n * n)?);
    let arguments = (&mut target, &device.upload(&source)?, n as u32);
    device.launch(&kernel!("transpose"), Grid::threads_2d(n, n), arguments)?;
    same(&target.to_vec()?, &table(n * n, |i| source[i % n * n + i / n]))
}

fn matmul(device: &Device) -> Checked {
    let n = 48;
    let (a, b, mut c) = (signed(6, n * n), signed(7, n * n), device.zeros::<f32>(n * n)?);
    let arguments = (&mut c, &device.upload(&a)?, &device.upload(&b)?, n as u32);
    device.launch(&kernel!("matmul"), Grid::threads_2d(n, n), arguments)?;
    let entry = |i| (0..n).map(|k| product(a[i / n * n + k], b[k * n + i % n])).sum();
    close(&c.to_vec()?, &table(n * n, entry), 1e-5)
}

fn stencil(device: &Device) -> Checked {
    let n = 70;
    let (source, mut target) = (signed(8, n * n), device.zeros::<f32>(n * n)?);
    let arguments = (&mut target, &device.upload(&source)?, n as u32);
    device.launch(&kernel!("stencil"), Grid::threads_2d(n, n), arguments)?;
    let mean = |i: usize| {
        if [i / n, i % n].iter().any(|at| [0, n - 1].contains(at)) {
            return 0.0;
        }
        [i - 1, i + 1, i - n, i + n].map(|at| product(0.25, source[at])).iter().sum()
    };
    close(&target.to_vec()?, &table(n * n, mean), 1e-6)
}

fn histogram(device: &Device) -> Checked {
    let (values, mut bins) = (noise::<u32>(9, 40_000), device.zeros::<u32>(256)?);
    let arguments = (&mut bins, &device.upload(&values)?, values.len() as u32);
    device.launch(
        &kernel!("histogram"),
        Grid::groups(values.len().div_ceil(64 * 256)),
        arguments,
    )?;
    let mut expected = [0; 256];
    values.iter().for_each(|value| expected[*value as usize % 256] += 1);
    same(&bins.to_vec()?, &expected)
}

fn scan(device: &Device) -> Checked {
    let n = 3 * 256;
    let (values, mut sums) = (noise::<u32>(10, n), device.zeros::<u32>(n)?);
    device.launch(&kernel!("scan"), Grid::threads(n), (&mut sums, &device.upload(&values)?))?;
    let prefix = |i: usize| values[i / 256 * 256..=i].iter().copied().fold(0, u32::wrapping_add);
    same(&sums.to_vec()?, &table(n, prefix))
}

fn spmv(device: &Device) -> Checked {
    let rows = 300;
    let mut starts = vec![0];
    for len in noise::<u32>(11, rows) {
        starts.push(starts[starts.len() - 1] + len % 12);
    }
    let entries = starts[rows] as usize;
    let columns: Vec<_> = noise::<u32>(12, entries).iter().map(|it| it % rows as u32).collect();
    let (values, x, mut y) = (signed(13, entries), signed(14, rows), device.zeros::<f32>(rows)?);
    let matrix = (device.upload(&starts)?, device.upload(&columns)?, device.upload(&values)?);
    let arguments = (&mut y, &matrix.0, &matrix.1, &matrix.2, &device.upload(&x)?, rows as u32);
    device.launch(&kernel!("spmv"), Grid::threads(rows), arguments)?;
    let term = |j: u32| product(values[j as usize], x[columns[j as usize] as usize]);
    close(&y.to_vec()?, &table(rows, |row| (starts[row]..starts[row + 1]).map(term).sum()), 1e-5)
}

fn mandelbrot(device: &Device) -> Checked {
    let (n, limit) = (64, 40);
    let mut counts = device.zeros::<u32>(n * n)?;
    device.launch(
        &kernel!("mandelbrot"),
        Grid::threads_2d(n, n),
        (&mut counts, [n as u32, limit]),
    )?;
    let escape = |i: usize| {
        let c = [(i % n) as f64 * 3.0 / n as f64 - 2.0, (i / n) as f64 * 3.0 / n as f64 - 1.5];
        let next = |&[x, y]: &[f64; 2]| Some([x * x - y * y + c[0], 2.0 * x * y + c[1]]);
        let orbit = std::iter::successors(Some([0.0; 2]), next).take(limit as usize);
        orbit.take_while(|[x, y]| x * x + y * y <= 4.0).count() as u32
    };
    // Rounding, or the error that WGSL allows a division, may decide a point on the very edge.
    let wrong =
        counts.to_vec()?.iter().enumerate().filter(|&(i, &count)| count != escape(i)).count();
    ensure(wrong <= n * n / 200, format_args!("{wrong} of {} counts are wrong", n * n))
}

fn nbody(device: &Device) -> Checked {
    let n = 256;
    let bodies: Vec<[f32; 4]> = bytemuck::pod_collect_to_vec(&floats(15, 4 * n, 0.0, 1.0));
    let mut acceleration = device.zeros::<[f32; 4]>(n)?;
    let arguments = (&mut acceleration, &device.upload(&bodies)?, n as u32);
    device.launch(&kernel!("nbody"), Grid::threads(n), arguments)?;
    let component = |at: usize| {
        let pulls = bodies.iter().map(|other| {
            let [x, y, z] = [0, 1, 2].map(|k| f64::from(other[k]) - f64::from(bodies[at / 4][k]));
            [x, y, z, 0.0][at % 4] * f64::from(other[3]) / (x * x + y * y + z * z + 0.01).powf(1.5)
        });
        pulls.sum()
    };
    close(acceleration.to_vec()?.as_flattened(), &table(4 * n, component), 2e-4)
}

fn black_scholes(device: &Device) -> Checked {
    /// By Simpson's rule, and so independent of the kernel's polynomial.
    fn normal_cdf(d: f64) -> f64 {
        let density = |step: f64| (-0.5 * (d * step / 100.0).powi(2)).exp();
        let slices =
            (0..100).map(f64::from).map(|k| density(k) + 4.0 * density(k + 0.5) + density(k + 1.0));
        0.5 + slices.sum::<f64>() * d / 600.0 / std::f64::consts::TAU.sqrt()
    }
    let (n, rate, volatility) = (300, 0.02, 0.3);
    let given = [floats(16, n, 5.0, 30.0), floats(17, n, 5.0, 40.0), floats(18, n, 0.25, 10.0)];
    let [spot, strike, years] = given.each_ref().map(|values| device.upload(values));
    let mut price = device.zeros::<f32>(n)?;
    let parameters = CountAnd(n as u32, [rate as f32, volatility as f32]);
    let arguments = (&mut price, &spot?, &strike?, &years?, parameters);
    device.launch(&kernel!("black_scholes"), Grid::threads(n), arguments)?;
    let call = |i: usize| {
        let [spot, strike, years] = given.each_ref().map(|values| f64::from(values[i]));
        let spread = volatility * years.sqrt();
        let d = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * years) / spread;
        spot * normal_cdf(d) - strike * (-rate * years).exp() * normal_cdf(d - spread)
    };
    close(&price.to_vec()?, &table(n, call), 1e-4)
}

/// Coordinates are small whole numbers, so distances are exact and the first of a tie wins.
fn kmeans_assign(device: &Device) -> Checked {
    let (n, dims, k) = (700, 9, 5);
    let whole = |seed, len| -> Vec<f32> {
        noise::<u8>(seed, len).iter().map(|it| (it % 17).into()).collect()
    };
    let (points, centroids) = (whole(19, dims * n), whole(20, k * dims));
    let mut labels = device.zeros::<u32>(n)?;
    let parameters = [n, dims, k].map(|count| count as u32);
    let arguments =
        (&mut labels, &device.upload(&points)?, &device.upload(&centroids)?, parameters);
    device.launch(&kernel!("kmeans_assign"), Grid::threads(n), arguments)?;
    let distance = |i: usize, c: usize| -> u32 {
        (0..dims).map(|j| (points[j * n + i] - centroids[c * dims + j]).powi(2) as u32).sum()
    };
    let nearest = |i| (0..k).min_by_key(|&c| distance(i, c)).unwrap_or(0) as u32;
    same(&labels.to_vec()?, &table(n, nearest))
}
