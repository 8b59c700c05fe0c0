//! Reading the files that a macro names, and those that they import.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anygpu_compiler::{OWN_PACKAGE, Options};
use proc_macro2::TokenStream;
use quote::quote;
use syn::LitStr;

/// Where `include_str!` will look: beside the file that the literal is in. An editor's macro
/// server may not know that file.
pub(crate) fn locate(literal: &LitStr) -> PathBuf {
    let folder = match literal.span().unwrap().local_file() {
        Some(file) => file.parent().map(Path::to_owned).unwrap_or_default(),
        None => Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("src"),
    };
    folder.join(literal.value())
}

/// The label and the text of a file.
pub(crate) fn read(literal: &LitStr) -> syn::Result<(String, String)> {
    let path = locate(literal);
    let label = path.display().to_string();
    match fs::read_to_string(&path) {
        Ok(text) => Ok((label, text)),
        Err(cause) => Err(syn::Error::new(literal.span(), format!("cannot read {label}: {cause}"))),
    }
}

/// Adds to `options` what `source` may import from the folder of the file `beside`, and returns the
/// paths of those files from that folder.
pub(crate) fn read_imports(
    options: &mut Options,
    source: &str,
    beside: &LitStr,
) -> syn::Result<Vec<String>> {
    let folders = BTreeMap::from([(OWN_PACKAGE.to_owned(), locate(beside).with_file_name(""))]);
    let files = options.read_modules(source, &folders, |file| fs::read_to_string(file));
    files.map_err(|error| syn::Error::new(beside.span(), error))
}

/// An `anygpu::Package` of `files` from the folder of `beside`. Including a file is also what makes
/// Cargo watch it.
pub(crate) fn include(name: &str, files: &[String], beside: &LitStr) -> TokenStream {
    let path = |file| Path::new(&beside.value()).with_file_name(file).display().to_string();
    let paths = files.iter().map(|file| LitStr::new(&path(file), beside.span()));
    quote!(::anygpu::Package::new(#name, &[#((#files, ::core::include_str!(#paths))),*]))
}
