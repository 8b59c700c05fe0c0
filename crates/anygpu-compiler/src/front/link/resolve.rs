//! Finding the declaration behind a name or a path.

use std::rc::Rc;

use naga::Span;
use rustc_hash::FxHashMap;

use super::instance::{Derivation, Instance, ItemId, Value, changed_by};
use super::loader::{File, KERNEL, Loader, absolute};
use crate::error::Diagnostic;
use crate::front::syntax::Token;
use crate::front::syntax::wesl::{self, DeclaredKind, Import};
use crate::limits::{MAX_INDIRECTIONS, MAX_MODULES};

type Found = Result<Option<ItemId>, Diagnostic>;

/// The index of the instance for the kernel's own file.
pub(super) const ROOT: usize = 0;

/// What tells instances apart: the file, and the scope and the text of each item's value.
type InstanceKey = (usize, Vec<(usize, usize, String)>);

pub(super) struct Resolver<'s, 'o> {
    pub(super) loader: Loader<'s, 'o>,
    pub(super) instances: Vec<Instance<'s>>,
    by_key: FxHashMap<InstanceKey, usize>,
    /// The lookups that are under way.
    depth: usize,
}

impl<'s, 'o> Resolver<'s, 'o> {
    pub(super) fn new(loader: Loader<'s, 'o>) -> Self {
        let instances = vec![Instance { file: KERNEL, ..Instance::default() }];
        let by_key = FxHashMap::from_iter([((KERNEL, Vec::new()), ROOT)]);
        Self { loader, instances, by_key, depth: 0 }
    }

    pub(super) fn file(&self, instance: usize) -> Rc<File<'s>> {
        Rc::clone(&self.loader.files[self.instances[instance].file])
    }

    pub(super) fn kind(&self, id: ItemId) -> &DeclaredKind<'s> {
        &self.loader.files[self.instances[id.instance].file].unit.items[id.item].kind
    }

    /// What replaces the item, if anything does.
    pub(super) fn value(&self, id: ItemId) -> Option<Value<'s>> {
        let instance = &self.instances[id.instance];
        let inherited = || self.instances[instance.derivation.as_ref()?.base].values.get(&id.item);
        instance.values.get(&id.item).or_else(inherited).cloned()
    }

    /// The item that `instance` has at `item`, which it may share with its base.
    pub(super) fn item(&self, instance: usize, item: usize) -> ItemId {
        let derivation = self.instances[instance].derivation.as_ref();
        let shared = derivation.filter(|it| !it.changed.contains(&item));
        ItemId { instance: shared.map_or(instance, |it| it.base), item }
    }

    /// What `name` means in `scope`. `None` leaves it to WGSL, which may predeclare it.
    pub(super) fn resolve(&mut self, scope: usize, name: Token<'s>) -> Found {
        if self.depth == MAX_INDIRECTIONS {
            let message = format!(
                "`{}` leads back to itself, or through more than {MAX_INDIRECTIONS} imports",
                name.text
            );
            return Err(Diagnostic::import(message, name.span));
        }
        self.depth += 1;
        let found = match name.text.contains(':') {
            true => self.path(scope, name).map(Some),
            false => self.bare_name(scope, name),
        };
        let found = found.and_then(|id| id.map(|id| self.redirect(id)).transpose());
        self.depth -= 1;
        found
    }

    fn bare_name(&mut self, scope: usize, name: Token<'s>) -> Found {
        let file = self.file(scope);
        if let Some(&item) = file.declared.get(name.text) {
            return Ok(Some(self.item(scope, item)));
        }
        let Some(import) = file.import(name.text) else { return self.by_wildcard(scope, name) };
        let path = self.absolute(scope, &import.path, import.name.span)?;
        match self.declaration(scope, &path, Some(import), import.name.span)? {
            Some(id) => Ok(Some(id)),
            // Importing the module `workgroup` does not hide the address space.
            None if self.loader.find(&path).is_some() => self.by_wildcard(scope, name),
            None => Err(self.missing(&path, import.name.span)),
        }
    }

    fn path(&mut self, scope: usize, name: Token<'s>) -> Result<ItemId, Diagnostic> {
        let (file, written) = (self.file(scope), wesl::segments(name.text));
        let import = written.first().and_then(|first| file.import(first));
        let path = import.map_or(written.clone(), |it| [&it.path, &written[1..]].concat());
        let path = self.absolute(scope, &path, name.span)?;
        let found = self.declaration(scope, &path, import, name.span)?;
        found.ok_or_else(|| self.missing(&path, name.span))
    }

    fn by_wildcard(&mut self, scope: usize, name: Token<'s>) -> Found {
        let mut found: Option<(ItemId, Span)> = None;
        for import in self.file(scope).wildcards() {
            let path = self.absolute(scope, &import.path, import.name.span)?;
            let Some(file) = self.loader.load(&path)? else {
                return Err(self.loader.missing(&path, import.name.span));
            };
            match (self.export(scope, file, name, Some(import))?, found) {
                (Some(id), Some((other, first))) if id != other => {
                    return Err(Diagnostic::import(
                        format!("`{}` is ambiguous", name.text),
                        name.span,
                    )
                    .at(first, "this imports one")
                    .at(import.name.span, "and this another"));
                }
                (id, _) => found = id.map(|id| (id, import.name.span)).or(found),
            }
        }
        Ok(found.map(|(id, _)| id))
    }

    /// The declaration at an absolute `path`, which `scope` reaches through `import`.
    fn declaration(
        &mut self,
        scope: usize,
        path: &[&'s str],
        import: Option<&Import<'s>>,
        span: Span,
    ) -> Found {
        let Some((&text, module)) = path.split_last() else { return Ok(None) };
        let Some(file) = self.loader.load(module)? else { return Ok(None) };
        self.export(scope, file, Token::word(text, span), import)
    }

    /// What `file` offers to other modules as `name`.
    fn export(
        &mut self,
        scope: usize,
        file: usize,
        name: Token<'s>,
        import: Option<&Import<'s>>,
    ) -> Found {
        let parsed = Rc::clone(&self.loader.files[file]);
        let is_offered = match parsed.declared.get(name.text) {
            Some(&item) => {
                !parsed.unit.items[item].is_private || self.instances[scope].file == file
            }
            None => parsed.import(name.text).is_some_and(|it| it.is_public),
        };
        if !is_offered {
            return Ok(None);
        }
        let base = self
            .intern((file, Vec::new()), name.span, || Instance { file, ..Instance::default() })?;
        let instance = match import {
            Some(import) if !import.settings.is_empty() => self.derive(scope, base, import)?,
            _ => base,
        };
        self.resolve(instance, name)
    }

    /// The instance that `import`, which is in `scope`, makes of `base`.
    fn derive(
        &mut self,
        scope: usize,
        base: usize,
        import: &Import<'s>,
    ) -> Result<usize, Diagnostic> {
        let (file, parsed) = (self.instances[base].file, self.file(base));
        let (mut values, mut key) = (FxHashMap::default(), Vec::new());
        for (name, fragment) in import.settings.iter() {
            let Some(&item) = parsed.declared.get(name.text) else {
                return Err(undeclared(&parsed, name.text, name.span));
            };
            if values.insert(item, Value { fragment: fragment.clone(), scope }).is_some() {
                return Err(Diagnostic::import(format!("`{}` is set twice", name.text), name.span));
            }
            key.push((item, scope, self.loader.sources.text(fragment.bytes.clone()).to_owned()));
        }
        key.sort_unstable();
        let span = import.settings.first().map_or(import.name.span, |(name, _)| name.span);
        self.intern((file, key), span, || {
            let changed = changed_by(&parsed, values.keys().copied());
            Instance { file, values, derivation: Some(Derivation { base, changed, span }) }
        })
    }

    fn intern(
        &mut self,
        key: InstanceKey,
        span: Span,
        make: impl FnOnce() -> Instance<'s>,
    ) -> Result<usize, Diagnostic> {
        if let Some(&known) = self.by_key.get(&key) {
            return Ok(known);
        }
        if self.instances.len() == MAX_MODULES {
            let message = format!("the kernel has more modules than the limit of {MAX_MODULES}");
            return Err(Diagnostic::limit(message, span));
        }
        self.by_key.insert(key, self.instances.len());
        self.instances.push(make());
        Ok(self.instances.len() - 1)
    }

    /// The item that is used in place of `id`. WGSL cannot define one variable or struct as another,
    /// or a constant as an override, so uses of those go to the replacement itself.
    fn redirect(&mut self, id: ItemId) -> Result<ItemId, Diagnostic> {
        let Some(Value { fragment, scope }) = self.value(id) else { return Ok(id) };
        let is_needed = match self.kind(id) {
            DeclaredKind::Constant | DeclaredKind::Override => false,
            DeclaredKind::Resource | DeclaredKind::Struct | DeclaredKind::Variable => true,
            DeclaredKind::Alias
            | DeclaredKind::Assertion
            | DeclaredKind::EntryPoint
            | DeclaredKind::Function { .. } => return Ok(id),
        };
        match fragment.as_name().map(|name| self.resolve(scope, name)).transpose()?.flatten() {
            Some(target) if is_needed || *self.kind(target) == DeclaredKind::Override => Ok(target),
            None if is_needed => {
                let message = "only the name of another can replace a variable or a struct";
                Err(Diagnostic::import(message, Span::from(fragment.bytes)))
            }
            _ => Ok(id),
        }
    }

    fn absolute(
        &self,
        scope: usize,
        path: &[&'s str],
        span: Span,
    ) -> Result<Vec<&'s str>, Diagnostic> {
        absolute(&self.file(scope).path, path)
            .ok_or_else(|| Diagnostic::import("`super` leads out of the package", span))
    }

    /// The error for a `path` at which there is no declaration.
    fn missing(&mut self, path: &[&'s str], span: Span) -> Diagnostic {
        let (name, module) = match path {
            [module @ .., name] if !module.is_empty() => (*name, module),
            _ => return self.loader.missing(path, span),
        };
        match self.loader.load(module) {
            Ok(Some(file)) => undeclared(&self.loader.files[file], name, span),
            Ok(None) => self.loader.missing(module, span),
            Err(error) => error,
        }
    }
}

/// The error for a `name` that `file` does not offer.
fn undeclared(file: &File<'_>, name: &str, span: Span) -> Diagnostic {
    const MAX_LISTED: usize = 40;
    let module = file.path.join("::");
    if file.declared.contains_key(name) {
        return Diagnostic::import(format!("`{name}` is private to `{module}`"), span);
    }
    let error = Diagnostic::import(format!("`{module}` does not declare `{name}`"), span);
    let offered = file.unit.items.iter().filter(|it| !it.is_private).filter_map(|it| it.name);
    let offered: Vec<_> = offered.map(|it| format!("`{}`", it.text)).collect();
    match offered.len() {
        _ if file.import(name).is_some() => {
            error.note("it imports that name, which `public import` would pass on")
        }
        1..=MAX_LISTED => error.note(format!("it has {}", offered.join(", "))),
        _ => error,
    }
}
