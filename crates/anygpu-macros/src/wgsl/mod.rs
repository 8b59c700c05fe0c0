//! The `wgsl` attribute, which fills a module from a file of kernels.

mod arguments;
mod constants;
mod entry_point;
mod generics;
mod names;
mod types;

use anygpu_compiler::{CompileError, CompileErrorKind, OWN_PACKAGE, Options, Program};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Item, ItemMod};

use crate::files;
use arguments::Arguments;
use generics::Generics;
use types::Types;

pub(crate) fn expand(arguments: &Arguments, mut module: ItemMod) -> syn::Result<TokenStream> {
    if let Some(package) = arguments.missing_package() {
        let arguments = &arguments.tokens;
        return Ok(quote!(#package! { (#arguments) #module }));
    }
    let Some((_, items)) = &mut module.content else {
        return Err(syn::Error::new_spanned(module, "give the module a body, such as `{}`"));
    };
    let (literal, fail) =
        (&arguments.path, |error| syn::Error::new(arguments.path.span(), explain(&error)));
    let (label, source) = files::read(literal)?;
    let mut options = Options { label: Some(label), ..arguments.options.clone() };
    let imports = files::read_imports(&mut options, &source, literal)?;
    let programs = Program::each(&source, &options).map_err(fail)?;
    let Some(first) = programs.first() else { return Ok(quote!(#module)) };

    let (generics, mut types) = (Generics::new(&arguments.generics, first)?, Types::default());
    let functions: Vec<_> =
        programs.iter().map(|it| entry_point::generate(it, &generics, &mut types)).collect();

    let mut declared = first.constants().map_err(fail)?;
    declared.retain(|constant| generics.of(&constant.name).is_empty());
    let generated = programs.iter().map(Program::entry_point).chain(["WGSL"]).map(str::to_owned);
    let taken = items.iter().flat_map(names::values_of).chain(generated).collect();
    let constants = constants::generate(&declared, taken, &mut types);

    let (structs, settings) = (types.into_definitions(), arguments.builder_calls());
    let imports = files::include(OWN_PACKAGE, &imports, literal);
    // Including the file is also what makes Cargo watch it.
    items.push(Item::Verbatim(quote! {
        /// The text of the WGSL file.
        #[allow(dead_code)]
        pub const WGSL: &::core::primitive::str = ::core::include_str!(#literal);
        #[allow(dead_code)]
        fn __builder() -> ::anygpu::KernelBuilder<'static> {
            ::anygpu::Kernel::builder(WGSL).label(#literal).package(#imports)#settings
        }
        #constants
        #structs
        #(#functions)*
    }));
    Ok(quote!(#module))
}

fn explain(error: &CompileError) -> String {
    match error.kind() {
        CompileErrorKind::Override => format!(
            "{error}\n  = overrides follow the path, as in `#[wgsl(\"file.wgsl\", size = 64)]`"
        ),
        _ => error.to_string(),
    }
}
