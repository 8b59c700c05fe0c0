//! The `package!` macro, which exports WESL files to other crates.
//!
//! An attribute cannot read another crate's constant. So a package is also a macro of the same name,
//! which puts the `wgsl` attribute on a module again, with the files among its arguments.

use std::env;
use std::path::Path;

use anygpu_compiler::{ModuleSource, OWN_PACKAGE, Options};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Ident, LitStr, Token, Visibility, bracketed};

use crate::files;

/// `pub const NAME = ["a.wesl", "b.wesl"];`
pub(crate) struct Declaration {
    attributes: Vec<Attribute>,
    visibility: Visibility,
    name: Ident,
    files: Punctuated<LitStr, Token![,]>,
}

/// A package as its macro passes it on.
pub(crate) struct Contents {
    pub(crate) name: String,
    /// Each with its path from the package's folder.
    pub(crate) files: Vec<(String, ModuleSource)>,
}

pub(crate) fn expand(declaration: &Declaration) -> syn::Result<TokenStream> {
    let Declaration { attributes, visibility, name, files } = declaration;
    let first =
        files.first().ok_or_else(|| syn::Error::new(name.span(), "list at least one file"))?;
    let (mut options, mut paths) = (Options::default(), Vec::new());
    for file in files {
        let (path, (label, text)) = (within_folder(file, first)?, files::read(file)?);
        let module = ModuleSource { label, text: text.into() };
        options.modules.insert(ModuleSource::path(OWN_PACKAGE, &path), module);
        paths.push(path);
    }
    paths.extend(files::read_imports(&mut options, "", first)?);

    let module = |path: &String| options.modules[&ModuleSource::path(OWN_PACKAGE, path)].clone();
    let contents = Contents {
        // An editor's macro server may know only the name that Cargo's package has.
        name: (env::var("CARGO_CRATE_NAME").or_else(|_| env::var("CARGO_PKG_NAME")))
            .map_err(|_| {
                syn::Error::new(name.span(), "set `CARGO_CRATE_NAME` to name the package")
            })?
            .replace('-', "_"),
        files: paths.iter().map(|path| (path.clone(), module(path))).collect(),
    };
    let value = files::include(&contents.name, &paths, first);
    let export = matches!(visibility, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    let hidden = format_ident!("__anygpu_package_{name}");
    Ok(quote! {
        #(#attributes)*
        #visibility const #name: ::anygpu::Package = #value;

        #[doc(hidden)]
        #[allow(unused_macros)]
        #export
        macro_rules! #hidden {
            (($($arguments:tt)*) $($module:tt)*) => {
                #[::anygpu::wgsl($($arguments)*; #contents)]
                $($module)*
            };
        }

        #[doc(hidden)]
        #[allow(unused_imports)]
        #visibility use #hidden as #name;
    })
}

/// The path of `file` from the folder of `first`, with `/` between its parts.
fn within_folder(file: &LitStr, first: &LitStr) -> syn::Result<String> {
    let (path, folder) = (file.value(), Path::new(&first.value()).with_file_name(""));
    let rest = Path::new(&path).strip_prefix(folder).ok().filter(|rest| !rest.starts_with(".."));
    let message = "this is not in the first file's folder, which is the package's";
    let rest = rest.ok_or_else(|| syn::Error::new(file.span(), message))?;
    Ok(rest.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"))
}

impl Parse for Declaration {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        input.parse::<Token![const]>()?;
        let (name, list);
        name = input.parse()?;
        input.parse::<Token![=]>()?;
        bracketed!(list in input);
        input.parse::<Token![;]>()?;
        Ok(Self { attributes, visibility, name, files: Punctuated::parse_terminated(&list)? })
    }
}

impl ToTokens for Contents {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.name.to_tokens(tokens);
        for (path, ModuleSource { label, text }) in &self.files {
            tokens.extend(quote!(#path #label #text));
        }
    }
}

impl Parse for Contents {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let string = || input.parse::<LitStr>().map(|it| it.value());
        let (name, mut files) = (string()?, Vec::new());
        while input.peek(LitStr) {
            files.push((string()?, ModuleSource { label: string()?, text: string()?.into() }));
        }
        Ok(Self { name, files })
    }
}
