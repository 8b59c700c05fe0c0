//! What a kernel is given, and how many times it runs.

mod arguments;
mod grids;
mod indirect;
mod variants;
mod views;

use crate::Case;

pub(crate) const GROUPS: [&[Case]; 5] =
    [arguments::CASES, views::CASES, variants::CASES, grids::CASES, indirect::CASES];
