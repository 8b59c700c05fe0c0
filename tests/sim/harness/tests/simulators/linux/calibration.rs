//! Twelve ordinary kernels, through each simulator, against answers worked out here.
//!
//! NVIDIA's compiler writes the PTX, so this checks the interpreter against NVIDIA's reading of
//! the instruction set rather than against anygpu's.

use std::env;

use anygpu_sim::Driver;

use super::api::Api;
use super::case::on;

pub(super) const NVRTC: &str = "ANYGPU_TEST_NVRTC";

fn source() -> String {
    // A fast division errs, and a point on the edge of the Mandelbrot set would show it.
    include_str!("../../../../../conformance/kernels/native.cu").replace("3.0f / n", "3.0f / 32")
}

pub(super) fn nvrtc_output_is_right() {
    on(Driver::cuda(1).version(13, 3)).run(|| {
        let nvrtc = Api::open(env::var_os(NVRTC).unwrap());
        for option in [c"-arch=compute_75", c"--use_fast_math"] {
            check_all(&nvrtc.compile("nvrtc", &source(), option).unwrap());
        }
    });
}

pub(super) fn hip_source_is_right() {
    on(Driver::hip(1)).run(|| {
        check_all(
            &Api::rocm("hiprtc").compile("hiprtc", &source(), c"--offload-arch=gfx90a").unwrap(),
        );
    });
}

fn check_all(image: &[u8]) {
    let api = Api::ready();
    let module = api.module(image).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut floats = || (0..4096).map(|_| random.f32().into()).collect();
    let (x, y) = (floats(), floats());
    let words = (0..20_000).map(|_| random.u32(..1000)).collect();
    let bench = Bench { api, module, x, y, words };
    bench.elementwise();
    bench.tiled();
    bench.cooperative();
    bench.irregular();
    bench.physical();
}

struct Bench {
    api: Api,
    module: usize,
    x: Vec<f64>,
    y: Vec<f64>,
    words: Vec<u32>,
}

type Shape = [[usize; 2]; 2];

fn line(blocks: usize) -> Shape {
    [[blocks, 1], [256, 1]]
}

fn float(value: f64) -> usize {
    (value as f32).to_bits() as usize
}

impl Bench {
    fn floats(&self, values: &[f64]) -> usize {
        self.api.upload(&values.iter().map(|value| *value as f32).collect::<Vec<_>>())
    }

    fn run(&self, name: &str, shape: Shape, inputs: &[usize], len: usize) -> Vec<u32> {
        let output = self.api.upload(&vec![0u32; len]);
        let function = self.api.function(self.module, &format!("k_{name}"));
        assert_eq!(self.api.launch(function, shape, &[&[output], inputs].concat()), 0);
        self.api.download(output, len)
    }

    fn near(
        &self,
        name: &str,
        shape: Shape,
        inputs: &[usize],
        expected: impl Iterator<Item = f64>,
    ) {
        let expected: Vec<_> = expected.collect();
        let tolerance = 1e-5 * expected.iter().fold(0.0, |most, it| it.abs().max(most));
        for (at, bits) in self.run(name, shape, inputs, expected.len()).into_iter().enumerate() {
            let (got, wanted) = (f64::from(f32::from_bits(bits)), expected[at]);
            assert!((got - wanted).abs() <= tolerance, "{name}[{at}] is {got}, not {wanted}");
        }
    }

    fn exact(
        &self,
        name: &str,
        shape: Shape,
        inputs: &[usize],
        expected: impl Iterator<Item = usize>,
    ) {
        let expected: Vec<_> = expected.map(|value| value as u32).collect();
        assert_eq!(self.run(name, shape, inputs, expected.len()), expected, "{name}");
    }

    fn elementwise(&self) {
        let Self { x, y, .. } = self;
        let inputs = [self.floats(x), self.floats(y), 1000, float(0.4)];
        self.near("triad", line(4), &inputs, (0..1000).map(|i| x[i] + 0.4 * y[i]));

        let mean = |i: usize| match (i % 64, i / 64) {
            (1..63, 1..63) => (x[i - 1] + x[i + 1] + x[i - 64] + x[i + 64]) / 4.0,
            _ => 0.0,
        };
        self.near("stencil", [[1, 16], [64, 4]], &[inputs[0], 64], (0..4096).map(mean));
    }

    fn tiled(&self) {
        let (Self { x, y, .. }, n, shape) = (self, 48, [[3, 3], [16, 16]]);
        let (a, b) = (self.floats(x), self.floats(y));
        self.near("transpose", shape, &[a, n], (0..n * n).map(|i| x[i % n * n + i / n]));
        let product = |i: usize| (0..n).map(|k| x[i / n * n + k] * y[k * n + i % n]).sum();
        self.near("matmul", shape, &[a, b, n], (0..n * n).map(product));
    }

    fn cooperative(&self) {
        let Self { x, y, words, .. } = self;
        let sums = [0..2048, 2048..4000].map(|part| part.map(|i| x[i] * y[i]).sum());
        self.near("dot", line(2), &[self.floats(x), self.floats(y), 4000], sums.into_iter());

        let source = self.api.upload(words);
        let count = |bin| words.iter().filter(|word| **word % 256 == bin).count();
        self.exact("histogram", line(2), &[source, words.len()], (0..256).map(count));
        let prefix = |i: usize| words[i / 256 * 256..=i].iter().sum::<u32>() as usize;
        self.exact("scan", line(4), &[source], (0..1024).map(prefix));
    }

    fn irregular(&self) {
        let Self { x, y, words, .. } = self;
        let starts: Vec<u32> = (0..=300).map(|row| row * row / 25).collect();
        let inputs =
            [self.api.upload(&starts), self.api.upload(words), self.floats(x), self.floats(y), 300];
        let term = |j: u32| x[j as usize] * y[words[j as usize] as usize];
        let rows = starts.windows(2).map(|row| (row[0]..row[1]).map(term).sum());
        self.near("spmv", line(2), &inputs, rows);

        // Few enough steps that rounding decides no pixel.
        let escape = |i: usize| {
            let (cx, cy) = ((i % 32) as f64 * 3.0 / 32.0 - 2.0, (i / 32) as f64 * 3.0 / 32.0 - 1.5);
            let step = |(x, y): &(f64, f64)| Some((x * x - y * y + cx, 2.0 * x * y + cy));
            let orbit = std::iter::successors(Some((0.0, 0.0)), step);
            orbit.take(12).take_while(|(x, y)| x * x + y * y <= 4.0).count()
        };
        self.exact("mandelbrot", [[2, 2], [16, 16]], &[32, 12], (0..1024).map(escape));

        let distance = |i: usize, c: usize| {
            (0..6).map(|j| (x[j * 300 + i] - y[c * 6 + j]).powi(2)).sum::<f64>()
        };
        let nearest =
            |i| (0..5).min_by(|a, b| distance(i, *a).total_cmp(&distance(i, *b))).unwrap();
        self.exact(
            "kmeans_assign",
            line(2),
            &[inputs[2], inputs[3], 300, 6, 5],
            (0..300).map(nearest),
        );
    }

    fn physical(&self) {
        let Self { x, y, words, .. } = self;
        let bodies = &x.as_chunks::<4>().0[..256];
        let pull = |i: usize| {
            let (here, axis) = (bodies[i / 4], i % 4);
            let towards = |body: &[f64; 4]| {
                let square: f64 = (0..3).map(|k| (body[k] - here[k]).powi(2)).sum();
                (body[axis] - here[axis]) * body[3] * (square + 0.01).powf(-1.5)
            };
            if axis == 3 { 0.0 } else { bodies.iter().map(towards).sum() }
        };
        self.near("nbody", line(1), &[self.floats(x), 256], (0..1024).map(pull));

        let spot: Vec<_> = x.iter().map(|it| 5.0 + 25.0 * it).collect();
        let strike: Vec<_> = y.iter().map(|it| 1.0 + 99.0 * it).collect();
        let years: Vec<_> = words.iter().map(|it| 0.25 + f64::from(*it) / 100.0).collect();
        let price = |i: usize| {
            let spread = 0.3 * years[i].sqrt();
            let d = ((spot[i] / strike[i]).ln() + (0.02 + 0.045) * years[i]) / spread;
            spot[i] * normal_cdf(d) - strike[i] * (-0.02 * years[i]).exp() * normal_cdf(d - spread)
        };
        let [a, b, c] = [&spot, &strike, &years].map(|values| self.floats(values));
        let inputs = [a, b, c, 1000, float(0.02), float(0.3)];
        self.near("black_scholes", line(4), &inputs, (0..1000).map(price));
    }
}

fn normal_cdf(d: f64) -> f64 {
    let k = 1.0 / (1.0 + 0.231_641_9 * d.abs());
    let terms = [1.330_274_5, -1.821_256, 1.781_477_9, -0.356_563_78, 0.319_381_53];
    let series = terms.iter().fold(0.0, |sum, term| (sum + term) * k);
    let tail = 0.398_942_3 * (-0.5 * d * d).exp() * series;
    if d > 0.0 { 1.0 - tail } else { tail }
}
