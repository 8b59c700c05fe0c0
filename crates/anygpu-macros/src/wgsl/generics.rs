//! The aliases that become type parameters in Rust.

use anygpu_compiler::{Dependence, Dependents, Parameter, ParameterKind, Program};
use syn::Ident;
use syn::ext::IdentExt;

/// Each type parameter, and the declarations that change with it.
pub(super) struct Generics(Vec<(Ident, Dependents)>);

/// What Rust can know of the type of a kernel's parameter.
pub(super) enum Element<'a> {
    /// It is the same for all types.
    Fixed,
    /// The argument is a value or a buffer of this type parameter.
    Generic(&'a Ident),
    /// It changes in some other way, so only the launch can check it.
    Unknown,
}

impl Generics {
    /// `program` is any of the file's.
    pub(super) fn new(aliases: &[Ident], program: &Program) -> syn::Result<Self> {
        let generic = |alias: &Ident| match program.dependents(&alias.unraw().to_string()) {
            Ok(dependents) if !dependents.is_empty() => Ok((alias.clone(), dependents)),
            Ok(_) => Err(syn::Error::new(alias.span(), format!("the file has no `alias {alias}`"))),
            Err(error) => Err(syn::Error::new(alias.span(), error)),
        };
        aliases.iter().map(generic).collect::<syn::Result<_>>().map(Self)
    }

    /// The type parameters that the declaration `name` depends on.
    pub(super) fn of(&self, name: &str) -> Vec<&Ident> {
        self.0.iter().filter(|(_, it)| it.contains_key(name)).map(|(alias, _)| alias).collect()
    }

    pub(super) fn element(&self, parameter: &Parameter) -> Element<'_> {
        let is_buffer = matches!(parameter.kind(), ParameterKind::Read | ParameterKind::ReadWrite);
        let found =
            self.0.iter().filter_map(|(alias, it)| Some((alias, *it.get(parameter.name())?)));
        match found.collect::<Vec<_>>()[..] {
            [] => Element::Fixed,
            [(alias, Dependence::Same)] => Element::Generic(alias),
            [(alias, Dependence::Array)] if is_buffer => Element::Generic(alias),
            _ => Element::Unknown,
        }
    }
}
