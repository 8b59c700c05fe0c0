//! A parameter or a part of one, as `light.position.x` or `weights[2]` names it.

use anygpu::Kernel;
use anygpu_compiler::types::{SequenceKind, Type};
use anyhow::{Context, Result, bail};

use crate::output::list;

#[derive(Clone)]
pub(super) struct Place<'k> {
    pub(super) name: String,
    pub(super) ty: &'k Type,
    /// Bytes from the start of the parameter.
    pub(super) offset: u64,
    /// The parameter's position, then the index of each member or element on the way down.
    path: Vec<usize>,
}

impl<'k> Place<'k> {
    /// Each of the kernel's parameters.
    pub(super) fn parameters(kernel: &'k Kernel) -> impl Iterator<Item = Self> {
        kernel.parameters().iter().enumerate().map(|(position, parameter)| Self {
            name: parameter.name().to_owned(),
            ty: parameter.ty(),
            offset: 0,
            path: vec![position],
        })
    }

    pub(super) fn find(kernel: &'k Kernel, name: &str) -> Result<Self> {
        let mut steps = name.split(['.', '[']).map(|step| step.trim_end_matches(']'));
        let variable = steps.next().unwrap_or_default();
        let Some(whole) = Self::parameters(kernel).find(|place| place.name == variable) else {
            let known = list(Self::parameters(kernel).map(|place| place.name));
            bail!("kernel `{}` uses no variable `{variable}`; it takes {known}", kernel.name());
        };
        steps.try_fold(whole, |place, step| place.step(step))
    }

    fn step(&self, step: &str) -> Result<Self> {
        let (index, known) = match self.ty {
            Type::Scalar(_) => (None, "no parts".to_owned()),
            Type::Struct(record) => {
                let names = record.members.iter().map(|member| &member.name);
                let index = names.clone().position(|name| name == step);
                (index.map(|index| index as u32), format!("the fields {}", list(names)))
            }
            Type::Sequence(all) => {
                let component = (0..).zip(["x", "y", "z", "w"]).find(|(_, name)| *name == step);
                let component = component.filter(|_| all.kind == SequenceKind::Vector);
                let known = match all.len {
                    Some(len) => format!("the elements 0 to {}", len - 1),
                    None => "no fixed length: name all of it".to_owned(),
                };
                (component.map(|(index, _)| index).or(step.parse().ok()), known)
            }
        };
        let Self { name, ty, .. } = self;
        (index.and_then(|index| self.part(index)))
            .with_context(|| format!("`{name}` has no `{step}`: its type, {ty}, has {known}"))
    }

    fn part(&self, index: u32) -> Option<Self> {
        let (offset, ty) = self.ty.part(index)?;
        let name = match self.ty {
            Type::Struct(record) => {
                format!("{}.{}", self.name, record.members[index as usize].name)
            }
            _ => format!("{}[{index}]", self.name),
        };
        let path = [&self.path[..], &[index as usize]].concat();
        Some(Self { name, ty, offset: self.offset + offset, path })
    }

    /// Its fields or elements.
    pub(super) fn parts(&self) -> impl Iterator<Item = Self> {
        (0..).map_while(|index| self.part(index))
    }

    /// The position of the parameter that it is in.
    pub(super) fn parameter(&self) -> usize {
        self.path[0]
    }

    /// Whether `other` is this place, or a part of it.
    pub(super) fn contains(&self, other: &Self) -> bool {
        other.path.starts_with(&self.path)
    }

    /// Whether it is a field named like `_gap`, as `derive(Layout)` understands padding.
    pub(super) fn is_padding(&self) -> bool {
        self.name.rsplit_once('.').is_some_and(|(_, field)| field.starts_with('_'))
    }
}

impl PartialEq for Place<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}
