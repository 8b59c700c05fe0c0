//! Folding the declarations at module scope, and the bodies of functions.

use std::rc::Rc;

use super::folder::{Folded, Folder, Meaning, Overrides};
use super::types::{Struct, Type};
use super::value::Value;
use crate::error::Diagnostic;
use crate::front::syntax::{
    Attribute, Declaration, DeclarationKind, Field, Function, Item, ItemKind, Name, Step, Token,
};
use crate::type_table::within_depth;

impl<'s> Folder<'_, 's> {
    pub(super) fn define(&mut self, item: &Item<'s>, is_reached: bool) -> Folded<()> {
        self.is_reached = is_reached;
        let meaning = self.item(item)?;
        if let Some(name) = item.name() {
            self.rename(name, false);
            self.globals.insert(name.text, meaning);
        }
        Ok(())
    }

    fn item(&mut self, item: &Item<'s>) -> Folded<Meaning> {
        for attribute in &item.attributes {
            self.allow_overrides(attribute.name.text == "workgroup_size");
            self.attribute(Some(attribute))?;
        }
        self.allow_overrides(false);
        match &item.kind {
            ItemKind::Declaration(it) if it.kind == DeclarationKind::Override => {
                self.override_value(item, it)
            }
            ItemKind::Declaration(declaration) => self.declaration(declaration),
            ItemKind::Alias(_, ty) => {
                Ok(self.sized_type(ty)?.map_or(Meaning::Other, Meaning::Type))
            }
            ItemKind::Struct(name, members) => self.structure(*name, members),
            ItemKind::Function(function) => self.function(function).and(Ok(Meaning::Other)),
            ItemKind::Assertion(condition) => self.fold(condition).and(Ok(Meaning::Other)),
        }
    }

    fn allow_overrides(&mut self, allowed: bool) {
        self.overrides =
            if allowed && self.is_reached { Overrides::Known } else { Overrides::Unknown };
    }

    /// Folds the arguments of an attribute, and gives the last if it is an integer.
    pub(super) fn attribute(&mut self, attribute: Option<&Attribute<'s>>) -> Folded<Option<i128>> {
        let mut arguments = attribute.into_iter().flat_map(|it| &it.arguments);
        arguments.try_fold(None, |_, it| Ok(self.fold(it)?.and_then(|it| it.value.as_integer())))
    }

    fn attributes(&mut self, attributes: &[Attribute<'s>]) -> Folded<()> {
        self.allow_overrides(false);
        attributes.iter().try_for_each(|attribute| self.attribute(Some(attribute)).map(drop))
    }

    /// A type in a place where an override may give an array's length.
    fn sized_type(&mut self, ty: &Name<'s>) -> Folded<Option<Type>> {
        self.overrides = if self.is_reached { Overrides::Known } else { Overrides::InTypes };
        self.type_named(ty)
    }

    fn declaration(&mut self, declaration: &Declaration<'s>) -> Folded<Meaning> {
        let Declaration { kind, ty, initializer, .. } = declaration;
        self.allow_overrides(false);
        let is_shared = *kind == DeclarationKind::Var { space: Some("workgroup") };
        let is_sized = is_shared || *kind == DeclarationKind::Let;
        let ty =
            ty.as_ref().map(|ty| if is_sized { self.sized_type(ty) } else { self.type_named(ty) });
        let ty = ty.transpose()?;
        let Some(initializer) = initializer else {
            return Ok(match ty {
                Some(Some(Type::Array(_, Some(len))))
                    if is_shared && self.overridden_lengths.contains(&len) =>
                {
                    Meaning::OverriddenArray(len)
                }
                _ => Meaning::Other,
            });
        };
        self.allow_overrides(*kind != DeclarationKind::Const);
        let Some(known) = self.evaluate(initializer)? else { return Ok(Meaning::Other) };
        let known = match (ty, kind) {
            (None, DeclarationKind::Const) => known,
            (Some(Some(ty)), DeclarationKind::Const) => {
                self.coerce(known, &ty, initializer.span)?
            }
            _ => return self.write(initializer, &known).and(Ok(Meaning::Other)),
        };
        self.write(initializer, &known)?;
        if !known.value.prints_as_constant() {
            // naga would not accept this value as a constant. Every use is replaced by the value
            // itself, so the declaration can hold a placeholder.
            let placeholder = declaration.ty.as_ref().map(|_| Value::zero(&known.value.ty));
            self.edits.replace(initializer.span, placeholder.unwrap_or(false.into()).to_string());
        }
        Ok(Meaning::Value(known))
    }

    /// Folds a struct. An `@align` on a member also aligns the struct, but naga forgets that when
    /// the struct is a member of another. So we add an explicit `@align` to such a member.
    fn structure(&mut self, name: Token<'s>, fields: &[Field<'s>]) -> Folded<Meaning> {
        let (mut members, mut greatest) = (Vec::new(), 1);
        for field in fields {
            self.attributes(&field.attributes)?;
            let Some(ty) = self.type_named(&field.ty)? else { continue };
            let (alignment, member) = (ty.alignment(), field.name);
            let attribute = field.attributes.iter().find(|it| it.name.text == "align");
            let asked = self.attribute(attribute)?.and_then(|it| u32::try_from(it).ok());
            match attribute.zip(asked) {
                Some((attribute, asked)) if asked < alignment.required => {
                    let message =
                        format!("`{ty}` needs an alignment of at least {}", alignment.required);
                    return Err(Diagnostic::invalid(message, attribute.name.span));
                }
                Some((_, asked)) => greatest = greatest.max(asked),
                None if attribute.is_none() && alignment.required > alignment.natural => {
                    self.edits.replace(
                        member.span,
                        format!("@align({}) {}", alignment.required, member.text),
                    );
                }
                None => {}
            }
            members.push((member.text.to_owned(), ty));
        }
        if members.len() < fields.len() {
            return Ok(Meaning::Other);
        }
        let ty = Type::Struct(Rc::new(Struct::new(self.new_name(name.text), members, greatest)));
        within_depth(ty.depth(), name.span)?;
        Ok(Meaning::Type(ty))
    }

    fn function(&mut self, function: &Function<'s>) -> Folded<()> {
        for parameter in &function.parameters {
            self.attributes(&parameter.attributes)?;
            self.sized_type(&parameter.ty)?;
            self.declare_local(parameter.name, Meaning::Other);
        }
        if let Some((attributes, ty)) = &function.result {
            self.attributes(attributes)?;
            self.type_named(ty)?;
        }
        for step in &function.body {
            self.allow_overrides(!matches!(step, Step::Constant(_)));
            match step {
                Step::Declaration(declaration) => {
                    let meaning = self.declaration(declaration)?;
                    self.declare_local(declaration.name, meaning);
                }
                Step::Value(value) | Step::Constant(value) => drop(self.fold(value)?),
                Step::Effect(effect) => drop(self.evaluate(effect)?),
            }
        }
        Ok(())
    }
}
