//! Giving overrides their values.

use std::rc::Rc;

use naga::{Scalar, ScalarKind};

use super::types::{Shape, Type};
use super::value::Value;
use super::{Folded, Folder, Known, Meaning, Overrides};
use crate::CompileErrorKind;
use crate::error::Diagnostic;
use crate::eval::Number;
use crate::front::syntax::{Declaration, DeclarationKind, Item};

impl<'s> Folder<'_, 's> {
    /// The override that `item` declares. It stays in the text for the code that the entry point
    /// does not reach, with a default that naga need not evaluate.
    pub(super) fn override_value(
        &mut self,
        item: &Item<'s>,
        declaration: &Declaration<'s>,
    ) -> Folded<Meaning> {
        let name = declaration.name;
        let id = self.attribute(item.attribute("id"))?.map(|id| id.to_string());
        let keys = [Some(name.text), id.as_deref()].into_iter().flatten();
        let given = keys.filter_map(|key| self.given.remove_entry(key)).last();

        let declared = declaration.ty.as_ref().map(|ty| self.type_named(ty)).transpose()?;
        self.overrides = Overrides::Known;
        let default = match &declaration.initializer {
            Some(initializer) => match self.evaluate(initializer)? {
                Some(default) => Some((default, initializer.span)),
                None => return Ok(Meaning::Other),
            },
            None => None,
        };
        let ty = declared.unwrap_or_else(|| Some(default.as_ref()?.0.value.ty.concrete()));
        let Some(ty @ Type::Numeric(scalar, Shape::Scalar)) = ty else { return Ok(Meaning::Other) };

        if matches!(scalar, Scalar::I64 | Scalar::U64) {
            // naga has no such override, and a variable serves the code that is not reached.
            self.edits.replace(item.head, "var<private>".to_owned());
        }
        let mut known = match default {
            Some((default, span)) => {
                // A fault in a constant is an error whether or not its value is needed.
                if !default.is_from_override {
                    default.valid()?;
                }
                self.edits.replace(span, Value::zero(&ty).to_string());
                self.coerce(default, &ty, span)?
            }
            None => {
                let message =
                    format!("override `{}` has no default, so it needs a value", name.text);
                let fault = Some(Rc::new(error(message).at(name.span, "")));
                Known { fault, ..Value::zero(&ty).into() }
            }
        };
        if let Some((key, value)) = given {
            let number = exactly(scalar, value).map_err(|expected| {
                error(format!("override `{key}` takes {expected}, not {value}")).at(name.span, "")
            })?;
            known = Value::from(number).into();
        }
        Ok(Meaning::Value(Known { is_from_override: true, ..known }))
    }
}

/// `value` as a `scalar`, or else what that takes.
fn exactly(scalar: Scalar, value: f64) -> Result<Number, &'static str> {
    let (whole, float) =
        (Number::from_integer(scalar, value as i128), Number::from_float(scalar, value));
    let is_whole = value.fract() == 0.0 && whole.integer() == value as i128;
    let (number, fits, expected) = match scalar.kind {
        ScalarKind::Bool => (whole, is_whole && whole.bits <= 1, "true or false"),
        ScalarKind::Sint => (whole, is_whole, "a signed integer within its type's range"),
        ScalarKind::Uint => (whole, is_whole, "an unsigned integer within its type's range"),
        _ => (float, float.float().is_finite(), "a finite number within its type's range"),
    };
    fits.then_some(number).ok_or(expected)
}

/// For a value that was given under a `name` which no override has.
pub(super) fn unknown(items: &[Item<'_>], name: &str) -> Diagnostic {
    let overrides = items.iter().filter(|it| it.declares() == Some(DeclarationKind::Override));
    let names: Vec<_> =
        overrides.filter_map(Item::name).map(|it| format!("`{}`", it.text)).collect();
    let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    error(format!("there is no override `{name}`; the module has {known}"))
}

fn error(message: String) -> Diagnostic {
    Diagnostic::new(CompileErrorKind::Override, message)
}
