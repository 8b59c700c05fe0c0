//! What the attribute is given: a path, and then settings, type parameters and packages.

use std::collections::BTreeSet;

use anygpu_compiler::{ModuleSource, Options, OverrideValue};
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Ident, Lit, LitStr, Path, Token};

use crate::package::Contents;

pub(crate) struct Arguments {
    /// All of them, as they are written.
    pub(super) tokens: TokenStream,
    pub(super) path: LitStr,
    /// What is set, and the modules of the packages.
    pub(super) options: Options,
    /// The aliases after `type`.
    pub(super) generics: Vec<Ident>,
    /// The packages after `use`.
    uses: Vec<Path>,
    /// The files of the first of those, which their macros add after a `;` each.
    packages: Vec<Contents>,
}

impl Arguments {
    /// The first package whose files have not been added yet.
    pub(super) fn missing_package(&self) -> Option<&Path> {
        self.uses.get(self.packages.len())
    }

    /// The calls that give a `KernelBuilder` the same options.
    pub(super) fn builder_calls(&self) -> TokenStream {
        let overrides = self.options.overrides.iter().map(|(name, value)| match value {
            OverrideValue::Bool(truth) => quote!(.set(#name, #truth)),
            OverrideValue::Integer(integer) => quote!(.set(#name, #integer)),
            OverrideValue::Float(float) => quote!(.set(#name, #float)),
        });
        // `function` does the same.
        let substitutions =
            self.options.substitutions.iter().map(|(name, text)| quote!(.alias(#name, #text)));
        let packages = self.packages.iter().map(|Contents { name, files }| {
            let files =
                files.iter().map(|(path, ModuleSource { text, .. })| quote!((#path, #text)));
            quote!(.package(::anygpu::Package::new(#name, &[#(#files),*])))
        });
        overrides.chain(substitutions).chain(packages).collect()
    }
}

impl Parse for Arguments {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let unnamed = |error: syn::Error| {
            syn::Error::new(error.span(), "expected the path of a WGSL file, in quotes")
        };
        let (tokens, path) = (input.fork().parse()?, input.parse().map_err(unnamed)?);
        let (mut options, mut names) = (Options::default(), BTreeSet::new());
        let (mut generics, mut uses, mut packages) = (Vec::new(), Vec::new(), Vec::new());
        while input.parse::<Option<Token![,]>>()?.is_some()
            && !input.is_empty()
            && !input.peek(Token![;])
        {
            if input.parse::<Option<Token![use]>>()?.is_some() {
                uses.push(input.call(Path::parse_mod_style)?);
                continue;
            }
            let (is_generic, span) =
                (input.parse::<Option<Token![type]>>()?.is_some(), input.span());
            let name = if is_generic {
                let alias: Ident = input.parse()?;
                generics.push(alias.clone());
                alias.unraw().to_string()
            } else {
                setting(input, &mut options)?
            };
            if !names.insert(name.clone()) {
                return Err(syn::Error::new(span, format!("`{name}` is set twice")));
            }
        }
        while input.parse::<Option<Token![;]>>()?.is_some() {
            let package: Contents = input.parse()?;
            for (file, module) in &package.files {
                options.modules.insert(ModuleSource::path(&package.name, file), module.clone());
            }
            packages.push(package);
        }
        Ok(Self { tokens, path, options, generics, uses, packages })
    }
}

/// Reads `name = value` into `options`, and returns the name, which may be a path.
fn setting(input: ParseStream<'_>, options: &mut Options) -> syn::Result<String> {
    let path = Punctuated::<_, Token![::]>::parse_separated_nonempty_with(input, Ident::parse_any)?;
    let name = path.iter().map(|it| it.unraw().to_string()).collect::<Vec<_>>().join("::");
    input.parse::<Token![=]>()?;
    let expected = "expected a number, `true`, `false`, or a WGSL type or function in quotes";
    let value = match input.parse().map_err(|error| syn::Error::new(error.span(), expected))? {
        Lit::Int(number) => number.base10_parse()?,
        Lit::Float(number) => number.base10_parse()?,
        Lit::Bool(truth) => truth.value.into(),
        Lit::Str(text) => {
            options.substitutions.insert(name.clone(), text.value());
            return Ok(name);
        }
        other => return Err(syn::Error::new(other.span(), expected)),
    };
    options.overrides.insert(name.clone(), value);
    Ok(name)
}
