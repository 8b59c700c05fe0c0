//! What a kernel is given, and how many times it runs.

mod arguments;
mod grids;
mod views;

use crate::Case;

pub(crate) const GROUPS: [&[Case]; 3] = [arguments::CASES, views::CASES, grids::CASES];
