//! Source text that remembers which parts can stand in for which.

use crate::grammar::{self, Piece};

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) sort: Sort,
    pub(crate) parts: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    Statements(Phase),
    Other(&'static str),
}

/// What invocations may do with the memory that they share. Barriers separate the two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Each reads and writes its own part, and updates atomics without reading them.
    Own,
    /// Each reads all of it.
    Shared,
}

#[derive(Clone)]
pub(crate) enum Part {
    Text(String),
    Node(Node),
}

impl Node {
    /// No statements, or what the first rule of each sort makes.
    pub(crate) fn simplest(sort: Sort) -> Option<Self> {
        let Sort::Other(name) = sort else { return Some(Self { sort, parts: Vec::new() }) };
        let part = |piece: &'static Piece| match piece {
            Piece::Text(text) => Some(Part::Text(text.clone())),
            Piece::Hole(inner) => Self::simplest(Sort::Other(inner)).map(Part::Node),
        };
        let parts = grammar::rules(name).first()?.pieces.iter().map(part).collect::<Option<_>>()?;
        Some(Self { sort, parts })
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = &Self> {
        self.parts.iter().filter_map(|part| match part {
            Part::Node(child) => Some(child),
            Part::Text(_) => None,
        })
    }

    pub(crate) fn child_mut(&mut self, index: usize) -> Option<&mut Self> {
        let mut children = self.parts.iter_mut().filter_map(|part| match part {
            Part::Node(child) => Some(child),
            Part::Text(_) => None,
        });
        children.nth(index)
    }

    pub(crate) fn text(&self) -> String {
        let text = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Node(child) => child.text(),
        };
        self.parts.iter().map(text).collect()
    }
}

/// Puts each statement of `text` on a line of its own.
pub(crate) fn lay_out(text: &str) -> String {
    let (mut lines, mut depth, mut parentheses) = (String::new(), 0, 0);
    let mut ends_line = |character| {
        parentheses += i32::from(character == '(') - i32::from(character == ')');
        parentheses == 0 && matches!(character, '{' | '}' | ';')
    };
    for line in text.split_inclusive(&mut ends_line).map(str::trim).filter(|it| !it.is_empty()) {
        depth -= usize::from(line.ends_with('}'));
        lines += &format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    lines
}
