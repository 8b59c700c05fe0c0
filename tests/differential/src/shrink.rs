//! Cutting a failing kernel down.

use crate::sample::Sample;
use crate::tree::Node;

/// Makes `sample` smaller, one step at a time, for as long as it `fails`.
pub(crate) fn shrink(sample: &mut Sample, fails: impl FnMut(&Sample) -> bool) {
    let mut shrinker = Shrinker { sample, fails, has_shrunk: true };
    while std::mem::take(&mut shrinker.has_shrunk) {
        // Callers come first, so that no time goes on a helper that is no longer called.
        for function in (0..=shrinker.sample.helpers.len()).rev() {
            shrinker.simplify(function, &mut Vec::new());
        }
        shrinker.attempt(|it| it.groups = [1, 1]);
        for width in [1, 2, 4, 17, 33] {
            if width < shrinker.sample.workgroup_size.iter().product() {
                shrinker.attempt(|it| it.workgroup_size = [width, 1, 1]);
            }
        }
    }
}

struct Shrinker<'a, F> {
    sample: &'a mut Sample,
    fails: F,
    has_shrunk: bool,
}

impl<F: FnMut(&Sample) -> bool> Shrinker<'_, F> {
    /// Keeps a change if it makes a difference, and the kernel still fails.
    fn attempt(&mut self, change: impl FnOnce(&mut Sample)) -> bool {
        let mut changed = self.sample.clone();
        change(&mut changed);
        let differs =
            changed.groups != self.sample.groups || changed.source(0) != self.sample.source(0);
        let is_kept = differs && (self.fails)(&changed);
        if is_kept {
            (*self.sample, self.has_shrunk) = (changed, true);
        }
        is_kept
    }

    /// Replaces the node at `path` by a shorter one of its sort, then does so for its children.
    fn simplify(&mut self, function: usize, path: &mut Vec<usize>) -> Option<()> {
        let node = find(self.sample, function, path)?.clone();
        let len = node.text().len();
        let mut candidates = Vec::from_iter(Node::simplest(node.sort));
        node.children().for_each(|child| nearest_like(&node, child, &mut candidates));
        for candidate in candidates.into_iter().filter(|it| it.text().len() < len) {
            let replace = |sample: &mut Sample| {
                find(sample, function, path).into_iter().for_each(|it| *it = candidate.clone());
            };
            if self.attempt(replace) {
                return self.simplify(function, path);
            }
        }
        for child in 0..node.children().count() {
            path.push(child);
            self.simplify(function, path);
            path.pop();
        }
        Some(())
    }
}

/// Functions are numbered with the helpers first.
fn find<'a>(sample: &'a mut Sample, function: usize, path: &[usize]) -> Option<&'a mut Node> {
    let root = sample.helpers.get_mut(function).map_or(&mut sample.main, |(_, tree)| tree);
    path.iter().try_fold(root, |node, &child| node.child_mut(child))
}

/// Collects the outermost nodes from `node` down that have the sort of `model`.
fn nearest_like(model: &Node, node: &Node, found: &mut Vec<Node>) {
    if node.sort == model.sort {
        found.push(node.clone());
    } else {
        node.children().for_each(|child| nearest_like(model, child, found));
    }
}

#[cfg(test)]
mod tests {
    use anygpu::Kernel;

    use super::*;
    use crate::generate;

    #[test]
    fn only_what_fails_is_left() {
        let fails = |sample: &Sample| {
            let source = sample.source(32);
            source.contains("continue;") && Kernel::wgsl(&source).is_ok()
        };
        let mut sample = (0..).map(|seed| generate::sample(seed, &[])).find(fails).unwrap();
        let before = sample.source(32).lines().count();
        shrink(&mut sample, fails);
        let after = sample.source(32);
        assert!(fails(&sample) && after.lines().count() < before.min(40), "{after}");
        assert_eq!((sample.workgroup_size, sample.groups), ([1; 3], [1; 2]));
    }
}
