//! Checks each call against its format, and reduces its arguments to words.

use naga::common::wgsl::TypeContext;
use naga::{BinaryOperator, Block, Expression, Literal, Module, Scalar, Statement, TypeInner};

use super::statements::replace_all;
use crate::build::{Builder, Value};
use crate::debug::{Conversion, Format, Site, Word};
use crate::error::Diagnostic;

/// The parameter of `anygpu::debug::assert`. The linker may rename a function, but not this.
const ASSERTED: &str = "anygpu_asserted_condition";
/// The most arguments that one call may print.
const MAX_ARGUMENTS: usize = 64;

/// Leaves a `DebugPrintf` for each call, whose arguments are the number of its site and then the
/// words of its record. For `assert`, that runs only on failure.
pub(in crate::front) fn flatten(module: &mut Module) -> Result<Vec<Site>, Diagnostic> {
    let assert = module.functions.fetch_if(|function| {
        matches!(&function.arguments[..], [only] if only.name.as_deref() == Some(ASSERTED))
    });
    let is_call = |it: &Statement| {
        matches!(it, Statement::DebugPrintf { .. })
            || matches!(it, Statement::Call { function, .. } if Some(*function) == assert)
    };
    let mut sites = Vec::new();
    replace_all(module, is_call, &mut |new, call| {
        let number = new.u32(sites.len() as u32 + 1);
        match call {
            Statement::DebugPrintf { format, arguments } => {
                sites.push(print(new, number, &format, &arguments)?);
            }
            Statement::Call { arguments, .. } => sites.push(assertion(new, number, &arguments)?),
            other => new.push(other),
        }
        Ok(())
    })?;
    Ok(sites)
}

fn record(new: &mut Builder<'_>, words: Vec<Value>) {
    new.push(Statement::DebugPrintf { format: "%u".repeat(words.len()), arguments: words });
}

fn assertion(new: &mut Builder<'_>, number: Value, given: &[Value]) -> Result<Site, Diagnostic> {
    let condition = match *given {
        [only] if type_of(new, only)? == TypeInner::Scalar(Scalar::BOOL) => only,
        _ => return Err(Diagnostic::invalid("`assert` takes one `bool`", new.span)),
    };
    let reject = new.nested(|new| record(new, vec![number]));
    new.push(Statement::If { condition, accept: Block::new(), reject });
    Ok(Site::Assertion(new.span))
}

fn print(
    new: &mut Builder<'_>,
    number: Value,
    text: &str,
    arguments: &[Value],
) -> Result<Site, Diagnostic> {
    let span = new.span;
    if arguments.len() > MAX_ARGUMENTS {
        return Err(Diagnostic::limit(format!("one call may print {MAX_ARGUMENTS} values"), span));
    }
    let invalid = |message| Diagnostic::invalid(message, span);
    let (mut words, mut rest) = (vec![number], arguments.iter());
    let next = |conversion: &Conversion, spelling: &str| {
        let &value = rest.next().ok_or_else(|| invalid(format!("`{spelling}` has no argument")))?;
        argument(new, value, (conversion, spelling), &mut words)
    };
    let format = Format::parse(text, next, invalid)?;
    if rest.len() > 0 {
        let (given, wanted) = (arguments.len(), arguments.len() - rest.len());
        return Err(invalid(format!("the format takes {wanted} argument(s), and has {given}")));
    }
    record(new, words);
    Ok(Site::Print(format))
}

/// Adds the words of `value`, if `conversion` can print it.
fn argument(
    new: &mut Builder<'_>,
    value: Value,
    (conversion, spelling): (&Conversion, &str),
    words: &mut Vec<Value>,
) -> Result<Word, Diagnostic> {
    let ty = type_of(new, value)?;
    let shape =
        ty.vector_size_and_scalar().map(|(size, it)| (it, size.map_or(1, |it| it as usize)));
    // naga has made an `i32` of a literal without a suffix, which suits any conversion.
    let as_written = |it| if constant(new, value, 0).is_some() { Scalar::ABSTRACT_INT } else { it };
    let fitting = shape.filter(|&(_, components)| components == conversion.components);
    let fitting = fitting.map(|(scalar, _)| as_written(scalar));
    let Some((scalar, word)) = fitting.and_then(|it| Some((it, conversion.word(it)?))) else {
        let note = match shape {
            Some((scalar, size)) => format!("`{}` can", Conversion::suggest(scalar, size)),
            None => "only scalars and vectors can be printed".to_owned(),
        };
        let handle = new.infer_type(value)?;
        let name = new.module.to_ctx().type_to_string(handle);
        let message = format!("`{spelling}` cannot print a value of type `{name}`");
        return Err(Diagnostic::invalid(message, new.span).note(note));
    };
    for index in 0..conversion.components {
        let component = if scalar == Scalar::ABSTRACT_INT {
            let literal = constant(new, value, index).and_then(|it| concrete(it, word));
            let message = || format!("`{spelling}` cannot hold this constant");
            new.declare(Expression::Literal(
                literal.ok_or_else(|| Diagnostic::invalid(message(), new.span))?,
            ))
        } else {
            let it =
                if conversion.components > 1 { new.member(value, index as u32) } else { value };
            if scalar == word.scalar() { it } else { new.convert(it, word.scalar()) }
        };
        split(new, component, word, words);
    }
    Ok(word)
}

/// Adds the bits of `value`, low word first.
fn split(new: &mut Builder<'_>, value: Value, word: Word, words: &mut Vec<Value>) {
    let unsigned = if word.len() == 1 { Scalar::U32 } else { Scalar::U64 };
    let ty = new.unnamed_type(TypeInner::Scalar(unsigned));
    let is_unsigned = word.scalar() == unsigned;
    let bits = if is_unsigned { value } else { new.emit(Expression::Bitcast { expr: value, ty }) };
    if word.len() == 1 {
        return words.push(bits);
    }
    let shift = new.u32(32);
    let high = new.binary(bits, BinaryOperator::ShiftRight, shift);
    words.extend([bits, high].map(|half| new.convert(half, Scalar::U32)));
}

fn type_of(new: &mut Builder<'_>, value: Value) -> Result<TypeInner, Diagnostic> {
    let ty = new.infer_type(value)?;
    Ok(new.module.types[ty].inner.clone())
}

/// A component of `value`, if that is made of `i32` literals. Folding leaves no other constructors.
fn constant(new: &Builder<'_>, value: Value, index: usize) -> Option<i32> {
    match new.function.expressions[value] {
        Expression::Literal(Literal::I32(literal)) => Some(literal),
        Expression::Splat { value, .. } => constant(new, value, 0),
        Expression::Compose { ref components, .. } => {
            let literal = |&it: &Value| match new.function.expressions[it] {
                Expression::Literal(Literal::I32(literal)) => Some(literal),
                _ => None,
            };
            components.iter().map(literal).collect::<Option<Vec<_>>>()?.get(index).copied()
        }
        _ => None,
    }
}

fn concrete(value: i32, word: Word) -> Option<Literal> {
    Some(match word {
        Word::I32 => Literal::I32(value),
        Word::U32 => Literal::U32(value.try_into().ok()?),
        Word::F32 => Literal::F32(value as f32),
        Word::I64 => Literal::I64(value.into()),
        Word::U64 => Literal::U64(value.try_into().ok()?),
        Word::F64 => Literal::F64(value.into()),
    })
}
