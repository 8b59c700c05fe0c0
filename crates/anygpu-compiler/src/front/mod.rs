//! From source text to a naga module that every backend may run.

mod aliasing;
mod attributes;
mod budget;
mod constants;
mod continuing;
mod edits;
mod entry_point;
mod interface;
mod large;
mod parse;
mod repair;
mod spelling;
mod syntax;
mod type_table;
mod uniformity;
mod usage;
mod walk;

use naga::valid::ModuleInfo;

use crate::error::Diagnostic;
use crate::{CompileErrorKind, Features, Options, Parameter};
use edits::SourceMap;
pub(crate) use interface::is_volatile;
pub(crate) use type_table::TypeTable;
pub(crate) use walk::{arithmetic_operands, continues};

/// A module with one entry point, and what was learned while checking it.
#[derive(Debug)]
pub(crate) struct Checked {
    pub(crate) module: naga::Module,
    pub(crate) info: ModuleInfo,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) features: Features,
    pub(crate) workgroup_bytes: u64,
    /// From the spans in `module` to the source.
    pub(crate) source_map: SourceMap,
}

impl Checked {
    pub(crate) fn entry_point(&self) -> &naga::EntryPoint {
        &self.module.entry_points[0]
    }
}

/// The names of the compute entry points.
pub(crate) fn entry_points(source: &str) -> Result<Vec<String>, Diagnostic> {
    Ok(entry_point::all(&syntax::parse(source)?).map(|(_, name)| name.to_owned()).collect())
}

pub(crate) fn check(source: &str, options: &Options) -> Result<Checked, Diagnostic> {
    let tree = syntax::parse(source)?;
    attributes::check(&tree)?;
    let chosen = entry_point::choose(&tree, options.entry_point.as_deref());
    let read = |entry_point| Parsed::new(source, &tree, entry_point, options);
    // With no entry point no override is applied, which shows whether one is to blame.
    let blame = |error: Diagnostic| {
        let is_invalid = error.kind() == CompileErrorKind::Invalid;
        match is_invalid && read(None).is_ok_and(|it| !it.needs_repair) {
            true => error.with_kind(CompileErrorKind::Override),
            false => error,
        }
    };
    let Parsed { mut module, needs_repair, source_map } =
        read(chosen.as_ref().ok().map(|(position, _)| *position)).map_err(blame)?;
    entry_point::isolate(&mut module, chosen?.1);
    let checked = check_kernel(module, needs_repair)
        .map_err(|error| if needs_repair { blame(error) } else { error })
        .map_err(|error| error.map_spans(|span| source_map.original(span)))?;
    Ok(Checked { source_map, ..checked })
}

/// The whole source as naga's module.
struct Parsed {
    module: naga::Module,
    /// Whether naga finds it invalid in a way that WGSL allows.
    needs_repair: bool,
    source_map: SourceMap,
}

impl Parsed {
    fn new(
        source: &str,
        tree: &syntax::Module<'_>,
        entry_point: Option<usize>,
        options: &Options,
    ) -> Result<Self, Diagnostic> {
        let edits = constants::fold(tree, entry_point, &options.overrides)?;
        let (text, source_map) = edits.apply(source);
        let checked = spelling::parse(&text).and_then(|mut module| {
            constants::restore_names(&mut module);
            type_table::check_depth(&module)?;
            interface::check_variables(&module)?;
            match parse::naga_validate(&module) {
                Ok(_) => Ok((module, false)),
                Err(error) if repair::may_cure(error.as_inner()) => Ok((module, true)),
                Err(error) => Err(parse::invalid_source(&error)),
            }
        });
        match checked {
            Ok((module, needs_repair)) => Ok(Self { module, needs_repair, source_map }),
            Err(error) => {
                Err(error.without(constants::SUFFIX).map_spans(|span| source_map.original(span)))
            }
        }
    }
}

/// Checks a module that has only one entry point.
fn check_kernel(mut module: naga::Module, needs_repair: bool) -> Result<Checked, Diagnostic> {
    let features = usage::features(&module)?;
    let parameters = interface::parameters(&module)?;
    if needs_repair {
        module = repair::apply(module)?;
    }
    aliasing::check(&module)?;
    continuing::check(&module)?;
    uniformity::check(&module)?;

    let mut info = parse::validate(&module)?;
    let types = TypeTable::new(&module);
    budget::check(&module, &info, &types)?;
    let workgroup_bytes = interface::workgroup_bytes(&module, &types)?;
    if let Some(rewritten) = large::rewrite(&module, &info)? {
        (info, module) = (parse::validate(&rewritten)?, rewritten);
    }
    let source_map = SourceMap::default();
    Ok(Checked { module, info, parameters, features, workgroup_bytes, source_map })
}
