//! Reading modules from files. This comes before linking, so that the options then hold every input.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::loader::{absolute, file_stem, kernel_path};
use crate::error::{Diagnostic, guarded};
use crate::front::syntax::wesl;
use crate::sources::{Sources, strip_byte_order_mark};
use crate::{CompileError, CompileErrorKind, ModuleSource, Options};

impl Options {
    /// Adds each module that `source` could import under any flags, that is not here yet, and that
    /// has a file. `folders` has the folder of each package, and `package` is the kernel's own.
    ///
    /// Returns the files that were read, each as a path from its package's folder.
    pub fn read_modules<E: Display>(
        &mut self,
        source: &str,
        folders: &BTreeMap<String, PathBuf>,
        read: impl Fn(&Path) -> Result<String, E> + Sync,
    ) -> Result<Vec<String>, CompileError> {
        let substitutions = self.substitutions.iter().flat_map(|(name, value)| [name, value]);
        let settings = substitutions.chain(self.overrides.keys()).map(String::as_str);
        // What the options set is written as if in the kernel's file.
        let kernel = Vec::from_iter([source].into_iter().chain(settings)).join("\n");
        let mut pending = vec![(kernel_path(self).join("::"), kernel)];
        pending.extend(self.modules.iter().map(|(path, it)| (path.clone(), it.text.to_string())));
        pending.retain(|(_, text)| text.contains("::"));
        if pending.is_empty() {
            return Ok(Vec::new());
        }
        let (mut tried, mut files) = (BTreeSet::new(), Vec::new());
        let read_all = || {
            while let Some((from, text)) = pending.pop() {
                let from: Vec<_> = from.split("::").collect();
                let named = wesl::modules_named(strip_byte_order_mark(&text));
                for path in named.iter().filter_map(|path| absolute(&from, path)) {
                    let key = path.join("::");
                    if self.modules.contains_key(&key) || !tried.insert(key.clone()) {
                        continue;
                    }
                    let Some((name, file)) = find(folders, &path) else { continue };
                    let label = file.display().to_string();
                    let text = read(&file).map_err(|cause| {
                        Diagnostic::new(
                            CompileErrorKind::Import,
                            format!("cannot read {label}: {cause}"),
                        )
                    })?;
                    files.push(name);
                    pending.push((key.clone(), text.clone()));
                    self.modules.insert(key, ModuleSource { label, text: text.into() });
                }
            }
            Ok(())
        };
        guarded(read_all).map_err(|error| error.render(&Sources::default()))?;
        Ok(files)
    }
}

/// The file of the module at `path`: from its package's folder, and in full.
fn find(folders: &BTreeMap<String, PathBuf>, path: &[&str]) -> Option<(String, PathBuf)> {
    let (folder, stem) = (folders.get(*path.first()?)?, file_stem(path));
    let names = ["wesl", "wgsl"].map(|extension| format!("{stem}.{extension}"));
    names.into_iter().map(|name| (name.clone(), folder.join(name))).find(|(_, file)| file.is_file())
}

impl ModuleSource {
    /// The path of the module in `file`, which is given from the folder of `package`.
    pub fn path(package: &str, file: &str) -> String {
        let stem = [".wesl", ".wgsl"].iter().find_map(|it| file.strip_suffix(it)).unwrap_or(file);
        match stem {
            "package" => package.to_owned(),
            _ => format!("{package}::{}", stem.replace('/', "::")),
        }
    }
}
