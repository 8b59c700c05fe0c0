//! Vectors and matrices. A matrix is a slice of its scalars, column after column.

use super::roots::{quotient, sqrt};
use crate::ir::Number;

pub(crate) fn dot<'m>(a: &[Number<'m>], b: &[Number<'m>]) -> Option<Number<'m>> {
    a.iter().zip(b).map(|(&a, &b)| a * b).reduce(|sum, term| sum + term)
}

pub(crate) fn length<'m>(v: &[Number<'m>]) -> Option<Number<'m>> {
    if let [only] = v { Some(only.abs()) } else { Some(sqrt(dot(v, v)?)) }
}

pub(crate) fn normalize<'m>(v: &[Number<'m>]) -> Option<Vec<Number<'m>>> {
    let length = length(v)?;
    Some(v.iter().map(|&x| quotient(x, length)).collect())
}

pub(crate) fn cross<'m>(a: &[Number<'m>], b: &[Number<'m>]) -> Vec<Number<'m>> {
    [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]).into()
}

pub(crate) fn face_forward<'m>(
    normal: &[Number<'m>],
    incident: &[Number<'m>],
    reference: &[Number<'m>],
) -> Option<Vec<Number<'m>>> {
    let faces = dot(incident, reference)?.lt(0.0);
    Some(normal.iter().map(|&n| faces.select(n, -n)).collect())
}

pub(crate) fn reflect<'m>(
    incident: &[Number<'m>],
    normal: &[Number<'m>],
) -> Option<Vec<Number<'m>>> {
    let twice = dot(normal, incident)? * 2.0;
    Some(incident.iter().zip(normal).map(|(&i, &n)| i - twice * n).collect())
}

pub(crate) fn refract<'m>(
    incident: &[Number<'m>],
    normal: &[Number<'m>],
    ratio: Number<'m>,
) -> Option<Vec<Number<'m>>> {
    let cosine = dot(normal, incident)?;
    let k = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
    let along_normal = ratio * cosine + sqrt(k);
    let bent = |(&i, &n)| k.lt(0.0).select(0.0, ratio * i - along_normal * n);
    Some(incident.iter().zip(normal).map(bent).collect())
}

pub(crate) fn transpose<'m>(matrix: &[Number<'m>], rows: usize) -> Vec<Number<'m>> {
    (0..rows).flat_map(|row| matrix.iter().skip(row).step_by(rows).copied()).collect()
}

/// `left` has `inner` columns and `right` has `inner` rows. Either may be a vector.
pub(crate) fn product<'m>(
    left: &[Number<'m>],
    right: &[Number<'m>],
    inner: usize,
) -> Option<Vec<Number<'m>>> {
    let rows = transpose(left, left.len() / inner);
    right.chunks(inner).flat_map(|column| rows.chunks(inner).map(|row| dot(row, column))).collect()
}

/// By minors of the first column. The builder shares the smaller minors.
pub(crate) fn determinant<'m>(matrix: &[Number<'m>], size: usize) -> Option<Number<'m>> {
    let (first, rest) = matrix.split_at_checked(size)?;
    if rest.is_empty() {
        return first.first().copied();
    }
    let term = |row: usize| {
        let kept = rest.iter().enumerate().filter(|(index, _)| index % size != row);
        let minor: Vec<_> = kept.map(|(_, &x)| x).collect();
        Some(first[row] * determinant(&minor, size - 1)?)
    };
    (1..size).try_fold(term(0)?, |sum, row| {
        Some(if row % 2 == 1 { sum - term(row)? } else { sum + term(row)? })
    })
}
