//! What `kmeans` finds.

use fastrand::Rng;

use crate::program::{Run, kmeans, parse_labels};

/// Takes the value of `--devices`.
type Case = fn(&str);

pub(crate) const CASES: &[(&str, Case)] = &[
    ("many_clusters_and_tiles_match_the_host", many_clusters_and_tiles_match_the_host),
    ("place_and_scale_do_not_matter", place_and_scale_do_not_matter),
    ("the_seed_decides_the_result", the_seed_decides_the_result),
    ("an_empty_cluster_starts_again", an_empty_cluster_starts_again),
    ("too_few_distinct_points_still_converge", too_few_distinct_points_still_converge),
    ("one_point_is_enough", one_point_is_enough),
];

/// The expected values are scikit-learn's: see `data/README.md`.
pub(crate) fn digits(devices: &str) {
    let run = kmeans(None, &format!("--init first --devices {devices}"));
    assert_eq!(run.reported("iterations"), ["14"]);
    run.assert_inertia(1_167_859.384_006_598_5);
    assert_eq!(run.labels, parse_labels(include_str!("../../data/digits.labels.txt")));

    let used = run.reported("device");
    assert_eq!(used.len(), devices.split(',').count());
    assert!(used.iter().zip(devices.split(',')).all(|(line, name)| line.starts_with(name)));
}

pub(crate) fn needs_no_arguments() {
    let run = kmeans(None, "");
    run.assert_says(0, "iteration   2: inertia");
    assert_eq!((run.labels.len(), run.labels.iter().max()), (1797, Some(&9)));
}

pub(crate) fn names_bad_options() {
    kmeans(None, "--clusters 1798").assert_says(1, "1797 point(s) cannot form 1798 clusters");
    kmeans(None, "--clusters 0").assert_says(2, "--clusters");
    kmeans(None, "--devices cpu:0,cpu:4").assert_says(1, "cpu:4 is absent");
    kmeans(None, "--devices abacus").assert_says(1, "unknown device `abacus`");
    kmeans(None, "absent.csv").assert_says(1, "cannot read absent.csv");
    kmeans(None, "--devices cpu --max-iterations 2").assert_says(0, "still moving");
}

/// Whole-numbered points around centres that are far apart. Point `i` is of blob `i % blobs`.
fn blobs(len: usize, blobs: usize) -> Vec<[f64; 3]> {
    let mut rng = Rng::with_seed(1);
    let centre = |blob: usize| [blob % 4, blob / 4 % 4, blob / 16].map(|at| at as f64 * 1000.0);
    (0..len).map(|point| centre(point % blobs).map(|x| x + f64::from(rng.i8(..)))).collect()
}

fn cluster(points: &[[f64; 3]], arguments: &str) -> Run {
    let table: String = points.iter().map(|[x, y, z]| format!("{x:e},{y:e},{z:e}\n")).collect();
    kmeans(Some(table.as_bytes()), arguments)
}

/// The inertia of the clusters that [`blobs`] made.
fn inertia(points: &[[f64; 3]], blobs: usize) -> f64 {
    let spread = |blob: usize, feature: usize| {
        let values = points[blob..].iter().step_by(blobs).map(|point| point[feature]);
        let mean = values.clone().sum::<f64>() / values.len() as f64;
        values.map(|x| (x - mean).powi(2)).sum::<f64>()
    };
    (0..blobs).flat_map(|blob| (0..3).map(move |feature| spread(blob, feature))).sum()
}

fn many_clusters_and_tiles_match_the_host(devices: &str) {
    let (len, clusters) = (25_001, 37);
    let points = blobs(len, clusters);
    let run = cluster(&points, &format!("--clusters {clusters} --init first --devices {devices}"));
    run.assert_inertia(inertia(&points, clusters));
    assert!(run.labels.into_iter().eq((0..len).map(|point| point % clusters)));
}

fn place_and_scale_do_not_matter(devices: &str) {
    let points = blobs(100, 5);
    for (shift, scale) in [(1e15, 1.0), (0.0, 1e-60), (-1e9, 1e60)] {
        let moved: Vec<_> = points.iter().map(|point| point.map(|x| (x + shift) * scale)).collect();
        let run = cluster(&moved, &format!("--clusters 5 --init first --devices {devices}"));
        run.assert_inertia(inertia(&points, 5) * scale * scale);
    }
}

fn the_seed_decides_the_result(devices: &str) {
    let points = blobs(300, 6);
    let run = |seed| cluster(&points, &format!("--clusters 6 --seed {seed} --devices {devices}"));
    let [first, again, other] = [1, 1, 2].map(run);
    first.assert_inertia(inertia(&points, 6));
    other.assert_inertia(inertia(&points, 6));
    assert_eq!(first.output, again.output);
    assert_ne!(first.labels, other.labels);
}

fn an_empty_cluster_starts_again(devices: &str) {
    let arguments = format!("--clusters 3 --init first --devices {devices}");
    let run = kmeans(Some(b"0\n0\n0\n1\n100\n101\n-50\n"), &arguments);
    run.assert_inertia(0.75 + 0.5);
    assert_eq!(run.labels, [0, 0, 0, 0, 1, 1, 2]);
}

fn too_few_distinct_points_still_converge(devices: &str) {
    let table = "0.1,0.7\n0.3,-1.9\n".repeat(777);
    for init in ["first", "k-means++"] {
        let arguments = format!("--clusters 5 --init {init} --devices {devices}");
        let run = kmeans(Some(table.as_bytes()), &arguments);
        run.assert_says(0, "fewer distinct points");
        assert_ne!(run.labels[0], run.labels[1]);
        assert!(run.labels.chunks(2).all(|pair| pair == &run.labels[..2]));
    }
}

fn one_point_is_enough(devices: &str) {
    let run = kmeans(Some(b"3,4"), &format!("--clusters 1 --devices {devices}"));
    run.assert_inertia(0.0);
    assert_eq!(run.labels, [0]);
}
