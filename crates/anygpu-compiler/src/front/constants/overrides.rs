//! Giving overrides their values.

use std::ops::RangeInclusive;
use std::rc::Rc;

use naga::{Literal, Scalar, ScalarKind};

use super::folder::{Folded, Folder, Known, Meaning, Overrides};
use super::value::Value;
use crate::error::Diagnostic;
use crate::eval::Number;
use crate::front::syntax::{Declaration, DeclarationKind, Item};
use crate::front::types::{Shape, Type, is_float};
use crate::{CompileErrorKind, OverrideValue};

impl<'s> Folder<'_, 's> {
    /// Evaluates the override that `item` declares. The declaration stays in the text for the code
    /// that the entry point does not reach, and its default is replaced by a zero.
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

        if matches!(scalar, Scalar::I16 | Scalar::U16 | Scalar::I64 | Scalar::U64) {
            // naga's integer overrides have 32 bits. A variable will do for the code that is not
            // reached.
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
            let number = convert(value, scalar).ok_or_else(|| {
                let expected = expected(scalar);
                error(format!("override `{key}` of type `{ty}` takes {expected}, not {value}"))
                    .at(name.span, "")
            })?;
            known = Value::from(number).into();
        }
        Ok(Meaning::Value(Known { is_from_override: true, ..known }))
    }
}

/// Converts `value` to the type `scalar`, if it fits. Only a float type may round it.
fn convert(value: OverrideValue, scalar: Scalar) -> Option<Number> {
    let (integer, float) = match value {
        OverrideValue::Bool(truth) => (Some(truth.into()), truth.into()),
        OverrideValue::Integer(integer) => (Some(integer), integer as f64),
        OverrideValue::Float(float) => ((float.fract() == 0.0).then_some(float as i128), float),
    };
    if !is_float(scalar) {
        let integer = integer.filter(|it| integer_range(scalar).contains(it))?;
        return Some(Number::from_integer(scalar, integer));
    }
    let nearest = match value {
        // By way of `f64`, a 64-bit integer would be rounded twice.
        OverrideValue::Integer(it) if scalar == Scalar::F32 => {
            Number::literal(Literal::F32(it as f32))
        }
        _ => Number::from_float(scalar, float),
    };
    nearest.float().is_finite().then_some(nearest)
}

fn integer_range(scalar: Scalar) -> RangeInclusive<i128> {
    let count = 1 << (8 * scalar.width);
    match scalar.kind {
        ScalarKind::Bool => 0..=1,
        ScalarKind::Sint => -count / 2..=count / 2 - 1,
        _ => 0..=count - 1,
    }
}

/// Describes the values that [`convert`] accepts for `scalar`.
fn expected(scalar: Scalar) -> String {
    match scalar.kind {
        ScalarKind::Bool => "`true` or `false`".to_owned(),
        ScalarKind::Float => "a finite number within its range".to_owned(),
        _ => {
            let (min, max) = integer_range(scalar).into_inner();
            format!("an integer from {min} to {max}")
        }
    }
}

/// The error for a value given under a `name` that no override has.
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
