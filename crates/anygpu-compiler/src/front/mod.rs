//! From source text to a naga module that every backend may run.

mod aliasing;
mod budget;
mod continuing;
mod entry_point;
mod expansion;
mod interface;
mod overrides;
mod parse;
mod repair;
mod scan;
mod spelling;
mod syntax;
mod type_table;
mod uniformity;
mod usage;

use naga::valid::ModuleInfo;

use crate::error::Diagnostic;
use crate::{Features, Options, Parameter};
pub(crate) use syntax::{arithmetic_operands, continues};
pub(crate) use type_table::TypeTable;

/// A module with one entry point, and what was learned while checking it.
#[derive(Debug)]
pub(crate) struct Checked {
    pub(crate) module: naga::Module,
    pub(crate) info: ModuleInfo,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) features: Features,
    pub(crate) workgroup_bytes: u64,
}

impl Checked {
    pub(crate) fn entry_point(&self) -> &naga::EntryPoint {
        &self.module.entry_points[0]
    }
}

fn parse_within_limits(source: &str) -> Result<naga::Module, Diagnostic> {
    scan::check(source)?;
    expansion::check(source)?;
    spelling::parse(source)
}

/// The names of the compute entry points.
pub(crate) fn entry_points(source: &str) -> Result<Vec<String>, Diagnostic> {
    let entry_points = parse_within_limits(source)?.entry_points.into_iter();
    Ok(entry_points.filter(|it| it.stage == naga::ShaderStage::Compute).map(|it| it.name).collect())
}

pub(crate) fn check(source: &str, options: &Options) -> Result<Checked, Diagnostic> {
    let mut module = parse_within_limits(source)?;
    type_table::check_depth(&module)?;
    let needs_repair = match parse::naga_validate(&module) {
        Ok(_) => false,
        Err(error) if repair::may_cure(error.as_inner()) => true,
        Err(error) => return Err(parse::invalid_source(&error)),
    };
    let values = overrides::values(&module, &options.overrides)?;
    entry_point::isolate(&mut module, options.entry_point.as_deref())?;
    let features = usage::features(&module)?;
    let parameters = interface::parameters(&module)?;
    if needs_repair {
        module = repair::apply(module)?;
    }
    aliasing::check(&module)?;
    continuing::check(&module)?;
    uniformity::check(&module)?;

    let (module, info) = overrides::apply(module, values)?;
    let types = TypeTable::new(&module);
    budget::check(&module, &info, &types)?;
    let workgroup_bytes = interface::workgroup_bytes(&module, &types)?;
    Ok(Checked { module, info, parameters, features, workgroup_bytes })
}
