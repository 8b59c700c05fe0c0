//! The result of linking, and the way back from it to what the user wrote.

use std::collections::BTreeMap;

use super::graph::Graph;
use super::loader::{Loader, SUBGROUPS};
use super::output::Output;
use super::resolve::Resolver;
use super::{names, settings};
use crate::checked::Checked;
use crate::error::{Diagnostic, guarded};
use crate::front::syntax::wesl;
use crate::sources::{Sources, strip_byte_order_mark};
use crate::{CompileError, Options, OverrideValue};

/// A kernel as one module of WGSL.
#[derive(Debug)]
pub(crate) struct Linked {
    sources: Sources,
    /// `None` if the kernel's source is such a module already.
    linking: Option<Linking>,
}

#[derive(Debug)]
struct Linking {
    output: Output,
    overrides: BTreeMap<String, OverrideValue>,
    /// The kernel's own names that had to change, since a module needs what they would hide. The
    /// user's name comes first.
    renamed: Vec<(String, String)>,
    depends_on_subgroups: bool,
}

impl Linked {
    /// Links `source` for a device that has subgroups, or for one that has none.
    pub(crate) fn new(
        source: &str,
        options: &Options,
        has_subgroups: bool,
    ) -> Result<Self, CompileError> {
        let (source, mut sources) = (strip_byte_order_mark(source), Sources::default());
        if options.substitutions.is_empty() && !wesl::is_wesl(source) {
            sources.add(options.label().to_owned(), source);
            return Ok(Self { sources, linking: None });
        }
        match guarded(|| Linking::new(Loader::new(source, options, has_subgroups, &mut sources)?)) {
            Ok(linking) => Ok(Self { sources, linking: Some(linking) }),
            Err(error) => Err(error.render(&sources)),
        }
    }

    pub(crate) fn text(&self) -> &str {
        match &self.linking {
            Some(linking) => &linking.output.text,
            None => &self.sources.files()[0].text,
        }
    }

    /// Whether the text may be different for a device without subgroups.
    pub(crate) fn depends_on_subgroups(&self) -> bool {
        self.linking.as_ref().is_some_and(|it| it.depends_on_subgroups)
    }

    /// What is left of `options` to apply to the text.
    pub(crate) fn remaining(&self, options: &Options) -> Options {
        let overrides = self.linking.as_ref().map_or(&options.overrides, |it| &it.overrides);
        Options {
            label: options.label.clone(),
            entry_point: options
                .entry_point
                .as_deref()
                .map(|name| self.linked_name(name).to_owned()),
            overrides: overrides.clone(),
            substitutions: BTreeMap::new(),
            modules: BTreeMap::new(),
            ..*options
        }
    }

    /// What the text calls one of the kernel's declarations.
    pub(crate) fn linked_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.renamed().iter().find(|it| it.0 == name).map_or(name, |it| &it.1)
    }

    /// What the user calls a declaration of the text.
    pub(crate) fn user_name(&self, name: &str) -> String {
        self.renamed().iter().find(|it| it.1 == name).map_or(name, |it| &it.0).to_owned()
    }

    /// Gives the entry point and the parameters the user's names again.
    pub(crate) fn restore_names(&self, checked: &mut Checked) {
        if self.renamed().is_empty() {
            return;
        }
        let Checked { module, parameters, .. } = checked;
        let variables = module.global_variables.iter_mut().filter_map(|(_, it)| it.name.as_mut());
        let entry_points = module.entry_points.iter_mut().map(|it| &mut it.name);
        let parameters = parameters.iter_mut().map(|it| &mut it.name);
        variables
            .chain(entry_points)
            .chain(parameters)
            .for_each(|name| *name = self.user_name(name));
    }

    /// Renders a diagnostic whose spans refer to the text.
    pub(crate) fn render(&self, diagnostic: Diagnostic) -> CompileError {
        let Some(Linking { output, .. }) = &self.linking else {
            return diagnostic.render(&self.sources);
        };
        let instance = diagnostic.span().and_then(|span| output.instance(span));
        (diagnostic.map_spans(|span| output.original(span)))
            .at(instance.unwrap_or_default(), "in the module as it is imported here")
            .render(&self.sources)
    }

    fn renamed(&self) -> &[(String, String)] {
        self.linking.as_ref().map_or(&[], |it| &it.renamed)
    }
}

impl Linking {
    fn new(loader: Loader<'_, '_>) -> Result<Self, Diagnostic> {
        let mut resolver = Resolver::new(loader);
        let extensions = settings::substitute(&mut resolver)?;
        let mut graph = Graph::new(resolver)?;
        let named_overrides = settings::link_overrides(&mut graph)?;
        graph.complete()?;
        let names = names::choose(&graph);
        let renamed = graph.nodes.iter().zip(&names).filter_map(|(node, name)| {
            node.kernel_name.filter(|own| own != name).map(|own| (own.to_owned(), name.clone()))
        });
        let loader = &graph.resolver.loader;
        Ok(Self {
            output: Output::write(&graph, &names, &extensions),
            overrides: settings::overrides(&graph, &named_overrides, &names)?,
            renamed: renamed.collect(),
            depends_on_subgroups: !loader.options.overrides.contains_key(SUBGROUPS)
                && loader.files.iter().any(|file| wesl::tests_flag(file.text, SUBGROUPS)),
        })
    }
}
