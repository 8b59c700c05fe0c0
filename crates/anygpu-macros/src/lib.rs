//! The macros of anygpu. Use them through the `anygpu` crate.

#[cfg(feature = "typed")]
mod files;
mod layout;
#[cfg(feature = "typed")]
mod package;
#[cfg(feature = "typed")]
mod wgsl;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// A field whose name starts with `_` is padding. Every other field's type must have a layout.
#[proc_macro_derive(Layout)]
pub fn derive_layout(input: TokenStream) -> TokenStream {
    layout::derive(parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[cfg(feature = "typed")]
#[proc_macro_attribute]
#[expect(missing_docs, reason = "described where `anygpu` exports it")]
pub fn wgsl(arguments: TokenStream, module: TokenStream) -> TokenStream {
    let (arguments, module) = (parse_macro_input!(arguments), parse_macro_input!(module));
    wgsl::expand(&arguments, module).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[cfg(feature = "typed")]
#[proc_macro]
#[expect(missing_docs, reason = "described where `anygpu` exports it")]
pub fn package(input: TokenStream) -> TokenStream {
    package::expand(&parse_macro_input!(input))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
