//! One random kernel, with its grid and its inputs.

use std::collections::HashSet;

use anygpu::Parameter;
use fastrand::Rng;
use half::f16;

use crate::grammar::is_between_words;
use crate::tree::{Node, lay_out};

#[derive(Clone)]
pub(crate) struct Sample {
    pub(crate) seed: u64,
    pub(crate) workgroup_size: [usize; 3],
    pub(crate) groups: [usize; 2],
    /// Each with its name, before those that call it.
    pub(crate) helpers: Vec<(&'static str, Node)>,
    pub(crate) main: Node,
}

impl Sample {
    /// Its WGSL, for subgroups of `lanes`, with only the declarations that it needs.
    pub(crate) fn source(&self, lanes: u32) -> String {
        let [width, height, depth] = self.workgroup_size;
        let sizes = [
            ("WIDTH", width),
            ("HEIGHT", height),
            ("DEPTH", depth),
            ("SIZE", width * height * depth),
            ("TOTAL", self.invocations()),
            ("LANES", lanes as usize),
        ];
        let constants = sizes.map(|(name, value)| (name, format!("const {name} = {value}u;\n")));
        let directives = [("f16", "enable f16;\n"), ("f64", "enable wgpu_f64;\n")];
        let prelude = include_str!("prelude.wgsl").lines();
        let prelude = prelude.filter_map(|line| Some((declared_name(line)?, format!("{line}\n"))));
        let helpers = self.helpers.iter().map(|(name, tree)| (*name, lay_out(&tree.text())));
        let directives = directives.into_iter().map(|(name, text)| (name, text.to_owned()));
        let declarations: Vec<_> =
            directives.chain(constants).chain(prelude).chain(helpers).collect();

        let main = lay_out(&self.main.text());
        let (mut mentioned, mut kept) = (words(&main).collect::<HashSet<_>>(), vec![main.as_str()]);
        for (name, text) in declarations.iter().rev() {
            if mentioned.contains(name) || (*name == "f16" && mentioned.contains("vec2h")) {
                mentioned.extend(words(text));
                kept.push(text);
            }
        }
        kept.into_iter().rev().collect()
    }

    /// What an argument holds at the start. An array ends in the middle of the third run of
    /// invocations, so that some consecutive indices are past its end.
    pub(crate) fn input(&self, parameter: &Parameter) -> Vec<u8> {
        let elements = self.invocations() * 5 / 2 + 1;
        let tail = parameter.array_stride().unwrap_or(0) as usize * elements;
        let name = parameter.name();
        let mut random = Rng::with_seed(
            name.bytes().fold(self.seed, |all, it| all.rotate_left(8) ^ u64::from(it)),
        );
        let mut element = || {
            let half = f32::from(random.i8(-16..=16)) / 2.0;
            match name.split('_').next() {
                Some("f16") => f16::from_f32(half).to_le_bytes().to_vec(),
                Some("f32") => half.to_le_bytes().to_vec(),
                Some("f64") => f64::from(half).to_le_bytes().to_vec(),
                // Small numbers make useful indices and equal operands.
                _ if random.u8(..4) == 0 => random.i32(-2..8).to_le_bytes().to_vec(),
                _ => random.u32(..).to_le_bytes().to_vec(),
            }
        };
        std::iter::repeat_with(&mut element)
            .flatten()
            .take(parameter.size() as usize + tail)
            .collect()
    }

    fn invocations(&self) -> usize {
        self.workgroup_size.iter().chain(&self.groups).product()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_between_words).filter(|word| !word.is_empty())
}

/// What a line of the prelude declares.
fn declared_name(line: &str) -> Option<&str> {
    match line.split_once("var<") {
        _ if line.starts_with("//") => None,
        Some((_, variable)) => words(variable.split_once('>')?.1).next(),
        None => words(line).nth(1),
    }
}
