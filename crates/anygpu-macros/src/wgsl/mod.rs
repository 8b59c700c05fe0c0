//! The `wgsl` attribute, which fills a module from a file of kernels.

mod arguments;
mod constants;
mod entry_point;
mod names;
mod types;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anygpu_compiler::{CompileError, CompileErrorKind, Options, Program};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Item, ItemMod, LitStr};

use arguments::Arguments;
use types::Types;

pub(crate) fn expand(arguments: &Arguments, mut module: ItemMod) -> syn::Result<TokenStream> {
    let Some((_, items)) = &mut module.content else {
        return Err(syn::Error::new_spanned(module, "give the module a body, such as `{}`"));
    };
    let (path, fail) =
        (locate(&arguments.path), |text: String| syn::Error::new(arguments.path.span(), text));
    let label = path.display().to_string();
    let source =
        fs::read_to_string(&path).map_err(|cause| fail(format!("cannot read {label}: {cause}")))?;

    let overrides = arguments.overrides.clone();
    let options = Options { label: Some(label), overrides, ..Options::default() };
    let programs = Program::each(&source, &options).map_err(|error| fail(explain(&error)))?;
    let mut types = Types::default();
    let functions: Vec<_> =
        programs.iter().map(|it| entry_point::generate(it, &arguments.path, &mut types)).collect();

    let declared = programs.first().map_or(Ok(Vec::new()), Program::constants);
    let declared = declared.map_err(|error| fail(explain(&error)))?;
    let generated = programs.iter().map(Program::entry_point).chain(["WGSL"]).map(str::to_owned);
    let taken = items.iter().flat_map(names::values_of).chain(generated).collect();
    let constants = constants::generate(&declared, taken, &mut types);

    // Including the file is also what makes Cargo watch it.
    let (literal, structs) = (&arguments.path, types.into_definitions());
    items.push(Item::Verbatim(quote! {
        /// The text of the WGSL file.
        #[allow(dead_code)]
        pub const WGSL: &::core::primitive::str = ::core::include_str!(#literal);
        #constants
        #structs
        #(#functions)*
    }));
    Ok(quote!(#module))
}

/// Where `include_str!` will look: beside the file that the literal is in. An editor's macro
/// server may not know that file.
fn locate(literal: &LitStr) -> PathBuf {
    let folder = match literal.span().unwrap().local_file() {
        Some(file) => file.parent().map(Path::to_owned).unwrap_or_default(),
        None => Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("src"),
    };
    folder.join(literal.value())
}

fn explain(error: &CompileError) -> String {
    match error.kind() {
        CompileErrorKind::Override => format!(
            "{error}\n  = overrides follow the path, as in `#[wgsl(\"file.wgsl\", size = 64)]`"
        ),
        _ => error.to_string(),
    }
}
