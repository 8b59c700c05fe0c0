//! Finding modules by their paths, and parsing each once.

use std::path::Path;
use std::rc::Rc;

use naga::Span;
use rustc_hash::FxHashMap;

use crate::error::Diagnostic;
use crate::front::syntax::wesl::{self, Fragment, Import, Unit};
use crate::limits::MAX_SOURCE_BYTES;
use crate::modules::{self, BUILT_IN};
use crate::sources::{Sources, strip_byte_order_mark};
use crate::{CompileErrorKind, OWN_PACKAGE, Options, OverrideValue};

/// The flag that says whether the device has subgroups.
pub(super) const SUBGROUPS: &str = "subgroups";
/// The index of the kernel's own file.
pub(super) const KERNEL: usize = 0;

/// A parsed module.
pub(super) struct File<'s> {
    /// From its package's name on.
    pub(super) path: Vec<&'s str>,
    pub(super) text: &'s str,
    pub(super) unit: Unit<'s>,
    /// The index of the item that has each name.
    pub(super) declared: FxHashMap<&'s str, usize>,
    /// The index of the import that binds each name.
    imported: FxHashMap<&'s str, usize>,
}

pub(super) struct Loader<'s, 'o> {
    pub(super) options: &'s Options,
    pub(super) sources: &'o mut Sources,
    pub(super) files: Vec<Rc<File<'s>>>,
    has_subgroups: bool,
    by_path: FxHashMap<Vec<&'s str>, usize>,
}

impl<'s, 'o> Loader<'s, 'o> {
    pub(super) fn new(
        source: &'s str,
        options: &'s Options,
        has_subgroups: bool,
        sources: &'o mut Sources,
    ) -> Result<Self, Diagnostic> {
        let (files, by_path) = Default::default();
        let mut loader = Self { options, sources, files, has_subgroups, by_path };
        loader.parse(kernel_path(options), options.label().to_owned(), source)?;
        Ok(loader)
    }

    /// The index of the module at `path`, if there is one.
    pub(super) fn load(&mut self, path: &[&'s str]) -> Result<Option<usize>, Diagnostic> {
        if let Some(&index) = self.by_path.get(path) {
            return Ok(Some(index));
        }
        let kernel = &self.files[KERNEL];
        let index = match self.find(path) {
            // A module may import from the kernel, whose file is then found as any other is.
            Some((_, text)) if path == kernel.path && text == kernel.text => KERNEL,
            Some((label, text)) => self.parse(path.to_vec(), label, text)?,
            None if path == kernel.path => KERNEL,
            None => return Ok(None),
        };
        self.by_path.insert(path.to_vec(), index);
        Ok(Some(index))
    }

    /// The label and the text of the module at `path`.
    pub(super) fn find(&self, path: &[&str]) -> Option<(String, &'s str)> {
        if let [modules::PACKAGE, name] = path
            && let Some((_, text)) = BUILT_IN.iter().find(|(known, _)| known == name)
        {
            return Some((format!("{}/{name}.wesl", modules::PACKAGE), text));
        }
        let module = self.options.modules.get(&path.join("::"))?;
        Some((module.label.clone(), strip_byte_order_mark(&module.text)))
    }

    /// Reads a name or a value that the options give. Errors call it `label`.
    pub(super) fn fragment(
        &mut self,
        label: String,
        text: &'s str,
    ) -> Result<Fragment<'s>, Diagnostic> {
        Fragment::parse(text, self.sources.add(label, text))
    }

    /// Whether any module that the kernel could import tests `flag`.
    pub(super) fn is_flag(&self, flag: &str) -> bool {
        let given = self.options.modules.values().map(|module| &*module.text);
        let mut texts =
            given.chain(BUILT_IN.iter().map(|it| it.1)).chain([self.files[KERNEL].text]);
        texts.any(|text| wesl::tests_flag(text, flag))
    }

    /// The error for a `path` at which there is no module.
    pub(super) fn missing(&self, path: &[&str], span: Span) -> Diagnostic {
        let package = path.first().copied().unwrap_or_default();
        let built_in = BUILT_IN.iter().map(|(name, _)| format!("{}::{name}", modules::PACKAGE));
        let siblings: Vec<_> = (self.options.modules.keys().cloned().chain(built_in))
            .filter(|known| known.split("::").next() == Some(package))
            .map(|known| format!("`{known}`"))
            .collect();
        let note = if package == OWN_PACKAGE {
            let file = file_stem(path);
            format!(
                "it would be {file}.wesl or {file}.wgsl beside the kernel, which a builder finds \
                 through `folder`, or takes through `module`"
            )
        } else if siblings.is_empty() {
            format!(
                "no package `{package}` was given; a path to a file beside the kernel starts with \
                 `package::`"
            )
        } else {
            format!("that package has {}", siblings.join(", "))
        };
        Diagnostic::import(format!("there is no module `{}`", path.join("::")), span).note(note)
    }

    fn parse(
        &mut self,
        path: Vec<&'s str>,
        label: String,
        text: &'s str,
    ) -> Result<usize, Diagnostic> {
        if text.len() > MAX_SOURCE_BYTES {
            let message =
                format!("{label} has {} bytes, and the limit is {MAX_SOURCE_BYTES}", text.len());
            self.sources.add(label, "");
            return Err(Diagnostic::new(CompileErrorKind::Limit, message));
        }
        let start = self.sources.add(label, text);
        let is_set = |flag: &str| match self.options.overrides.get(flag) {
            Some(&value) => truth(value) == Some(true),
            None => flag == SUBGROUPS && self.has_subgroups,
        };
        self.files.push(Rc::new(File::new(path, text, Unit::parse(text, start, &is_set)?)?));
        Ok(self.files.len() - 1)
    }
}

impl<'s> File<'s> {
    fn new(path: Vec<&'s str>, text: &'s str, unit: Unit<'s>) -> Result<Self, Diagnostic> {
        let (mut declared, mut imported) = (FxHashMap::default(), FxHashMap::default());
        let mut first_spans = FxHashMap::default();
        let mut claim = |name: &'s str, span, kind| match first_spans.insert(name, span) {
            Some(first) => Err(Diagnostic::new(kind, format!("redefinition of `{name}`"))
                .at(span, "")
                .at(first, "it is first here")),
            None => Ok(()),
        };
        for (index, import) in unit.imports.iter().enumerate().filter(|it| it.1.name.text != "*") {
            let is_repeated = |earlier: usize| {
                let earlier: &Import<'_> = &unit.imports[earlier];
                earlier.path == import.path && earlier.settings.len() + import.settings.len() == 0
            };
            if !imported.insert(import.name.text, index).is_some_and(is_repeated) {
                claim(import.name.text, import.name.span, CompileErrorKind::Import)?;
            }
        }
        for (index, name) in
            unit.items.iter().enumerate().filter_map(|(at, it)| Some((at, it.name?)))
        {
            declared.insert(name.text, index);
            let kind = match imported.contains_key(name.text) {
                true => CompileErrorKind::Import,
                false => CompileErrorKind::Invalid,
            };
            // The names of modules and of declarations do not meet, and only a use tells which an
            // import binds.
            if kind == CompileErrorKind::Invalid || !is_used_as_module(&unit, name.text) {
                claim(name.text, name.span, kind)?;
            }
        }
        Ok(Self { path, text, unit, declared, imported })
    }

    pub(super) fn import(&self, name: &str) -> Option<&Import<'s>> {
        self.imported.get(name).map(|&index| &self.unit.imports[index])
    }

    pub(super) fn wildcards(&self) -> impl Iterator<Item = &Import<'s>> {
        self.unit.imports.iter().filter(|import| import.name.text == "*")
    }
}

fn is_used_as_module(unit: &Unit<'_>, name: &str) -> bool {
    let mut paths =
        unit.items.iter().flat_map(|item| &item.uses).filter(|it| it.text.contains(':'));
    paths.any(|path| wesl::segments(path.text).first() == Some(&name))
}

/// The kernel is a module at the top of its package, and is named as its file is.
pub(super) fn kernel_path(options: &Options) -> Vec<&str> {
    let stem = options.label.as_deref().and_then(|label| Path::new(label).file_stem()?.to_str());
    vec![OWN_PACKAGE, stem.unwrap_or_default()]
}

/// `path`, as it is written in the module `from`, without `package` and `super`. There is none for a
/// path that leaves its package.
pub(super) fn absolute<'s>(from: &[&'s str], path: &[&'s str]) -> Option<Vec<&'s str>> {
    let supers = path.iter().take_while(|&&segment| segment == "super").count();
    let (base, rest) = match path {
        [OWN_PACKAGE, rest @ ..] => (from.get(..1)?, rest),
        _ if supers == 0 => (&[][..], path),
        _ => (&from[..from.len().checked_sub(supers).filter(|&len| len > 0)?], &path[supers..]),
    };
    Some([base, rest].concat())
}

/// The file of the module at `path`, from its package's folder and without an extension.
pub(super) fn file_stem(path: &[&str]) -> String {
    match path {
        [] | [_] => "package".to_owned(),
        [_, rest @ ..] => rest.join("/"),
    }
}

/// The value of a flag.
pub(super) fn truth(value: OverrideValue) -> Option<bool> {
    match value {
        OverrideValue::Bool(truth) => Some(truth),
        OverrideValue::Integer(number @ (0 | 1)) => Some(number == 1),
        OverrideValue::Integer(_) | OverrideValue::Float(_) => None,
    }
}
