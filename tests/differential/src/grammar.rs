//! The rules of `kernels.grammar`.

use std::collections::HashMap;
use std::sync::LazyLock;

static RULES: LazyLock<HashMap<String, Vec<Rule>>> =
    LazyLock::new(|| parse(include_str!("kernels.grammar")));

pub(crate) struct Rule {
    pub(crate) pieces: Vec<Piece>,
    pub(crate) tags: Vec<Tag>,
    pub(crate) weight: usize,
}

pub(crate) enum Piece {
    Text(String),
    /// The name of a sort, or of a kind of block.
    Hole(String),
}

/// What a rule's brackets say, beside a weight such as `x3`.
pub(crate) enum Tag {
    /// The rule applies only where this holds: a property of the place, or a device's feature.
    Needs(String),
    /// `let:sort`: its blocks can read `v#`.
    Let(String),
    /// `var:sort`: they can also assign to it, and point to it.
    Var(String),
    /// `alias:sort`: the same, for what `v#` points to.
    Alias(String),
}

/// The rules that make `sort`, simplest first. One that only names stand for has none.
pub(crate) fn rules(sort: &str) -> &'static [Rule] {
    RULES.get(sort).map_or(&[], Vec::as_slice)
}

/// All that the rules have between their holes.
#[cfg(test)]
pub(crate) fn fixed_text() -> impl Iterator<Item = &'static str> {
    let pieces = RULES.values().flatten().flat_map(|rule| &rule.pieces);
    pieces.filter_map(|piece| match piece {
        Piece::Text(text) => Some(text.as_str()),
        Piece::Hole(_) => None,
    })
}

impl Rule {
    pub(crate) fn holes(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Hole(sort) => Some(sort.as_str()),
            Piece::Text(_) => None,
        })
    }

    fn parse(text: &str) -> Self {
        let (words, template) =
            text.strip_prefix('[').and_then(|rest| rest.split_once("] ")).unwrap_or(("", text));
        let (mut tags, mut weight) = (Vec::new(), 1);
        for word in words.split_whitespace() {
            match (word.strip_prefix('x').and_then(|it| it.parse().ok()), word.split_once(':')) {
                (Some(times), _) => weight = times,
                (_, Some(("let", sort))) => tags.push(Tag::Let(sort.into())),
                (_, Some(("var", sort))) => tags.push(Tag::Var(sort.into())),
                (_, Some(("alias", sort))) => tags.push(Tag::Alias(sort.into())),
                _ => tags.push(Tag::Needs(word.into())),
            }
        }
        let mut stretches = template.split('$');
        let mut pieces = vec![Piece::Text(stretches.next().unwrap_or_default().into())];
        for stretch in stretches {
            let (sort, text) =
                stretch.split_at(stretch.find(is_between_words).unwrap_or(stretch.len()));
            pieces.extend([Piece::Hole(sort.into()), Piece::Text(text.into())]);
        }
        Self { pieces, tags, weight }
    }
}

pub(crate) fn is_between_words(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

fn parse(grammar: &str) -> HashMap<String, Vec<Rule>> {
    let mut rules = HashMap::<_, Vec<_>>::new();
    let (mut pattern, mut types) = ("", "");
    for line in grammar.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
        if let Some(heading) = line.strip_prefix("== ") {
            (pattern, types) = heading.split_once(" for ").unwrap_or(("{}", heading));
            continue;
        }
        for ty in types.split_whitespace() {
            let line = line.replace("$T", "$%T").replace("%T", ty);
            let sort = rules.entry(pattern.replace("{}", ty)).or_default();
            sort.extend(line.split(" ;; ").map(Rule::parse));
        }
    }
    rules
}
