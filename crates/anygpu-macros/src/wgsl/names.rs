//! Rust identifiers for the names in a WGSL file.

use proc_macro2::{Ident, Span};
use syn::ext::IdentExt;
use syn::{Item, UseTree};

/// WGSL reserves `self`, `Self`, `super` and `crate`, so a raw identifier serves for any other.
pub(super) fn identifier(name: &str) -> Ident {
    let is_keyword = name == "gen" || syn::parse_str::<Ident>(name).is_err();
    if is_keyword {
        Ident::new_raw(name, Span::call_site())
    } else {
        Ident::new(name, Span::call_site())
    }
}

/// A name for a function's parameter. One that is capitalised, or has no lower case, might be taken
/// for a constant or a variant that is in scope, such as `None`.
pub(super) fn variable(name: &str) -> Ident {
    let is_safe = name.contains(char::is_lowercase) && !name.starts_with(char::is_uppercase);
    identifier(&[name, if is_safe { "" } else { "_value" }].concat())
}

/// `TILE_SIZE`, for `tile_size` or `tileSize`. Beside a constant in lower case, the user's code could
/// have no variable of that name.
pub(super) fn upper_snake_case(name: &str) -> String {
    let (mut converted, mut follows_lower_case) = (String::new(), false);
    for letter in name.chars() {
        if follows_lower_case && letter.is_uppercase() {
            converted.push('_');
        }
        converted.extend(letter.to_uppercase());
        follows_lower_case = letter.is_lowercase();
    }
    converted
}

/// The names that `item` may give to values.
pub(super) fn values_of(item: &Item) -> Vec<String> {
    fn imported(tree: &UseTree) -> Vec<&Ident> {
        match tree {
            UseTree::Path(path) => imported(&path.tree),
            UseTree::Name(name) => vec![&name.ident],
            UseTree::Rename(rename) => vec![&rename.rename],
            UseTree::Group(group) => group.items.iter().flat_map(imported).collect(),
            UseTree::Glob(_) => Vec::new(),
        }
    }
    let names = match item {
        Item::Const(it) => vec![&it.ident],
        Item::Static(it) => vec![&it.ident],
        Item::Struct(it) => vec![&it.ident],
        Item::Fn(it) => vec![&it.sig.ident],
        Item::Use(it) => imported(&it.tree),
        _ => Vec::new(),
    };
    names.into_iter().map(|name| name.unraw().to_string()).collect()
}
