//! The two filters that decide which cards HIP shows. The second indexes the output of the first.

use anygpu_sim_core::Card;

/// Every UUID starts `GPU-a3d0`, and the next two digits are the card's index.
pub(crate) fn uuid(card: &Card) -> String {
    format!("GPU-a3d0{:02x}5a5a5a5a5a", card.index)
}

pub(crate) fn visible(
    cards: &[Card],
    version: (u32, u32),
    variable: impl Fn(&str) -> Option<String>,
) -> Vec<Card> {
    let mut cards = match variable("ROCR_VISIBLE_DEVICES") {
        Some(list) => rocr_filter(cards, &list),
        None => cards.into(),
    };
    let flag = |name| variable(name).and_then(|value| hip_flag(&value, version));
    if let Some(list) = flag("HIP_VISIBLE_DEVICES").or_else(|| flag("CUDA_VISIBLE_DEVICES")) {
        cards = hip_filter(&cards, &list, version);
    }
    match variable("HSA_OVERRIDE_GFX_VERSION").map(|text| overridden(&text)) {
        Some(Some(name)) => cards.iter_mut().for_each(|card| card.architecture.clone_from(&name)),
        Some(None) => cards.clear(),
        None => {}
    }
    cards
}

fn rocr_filter(cards: &[Card], list: &str) -> Vec<Card> {
    let mut visible = Vec::<Card>::new();
    for entry in list.split(',').take(cards.len()) {
        let entry = entry.trim().to_uppercase();
        let card = if entry.starts_with('G') {
            let mut matches = cards.iter().filter(|it| uuid(it).to_uppercase().starts_with(&entry));
            matches.next().filter(|_| matches.next().is_none() && entry.len() >= 5)
        } else {
            c_integer(&entry).and_then(|index| cards.get(index))
        };
        match card.filter(|card| visible.iter().all(|earlier| earlier.index != card.index)) {
            Some(card) => visible.push(card.clone()),
            None => break,
        }
    }
    visible
}

/// What `strtol` reads in base 0, if that is all of `text` and not negative.
fn c_integer(text: &str) -> Option<usize> {
    let text = text.strip_prefix('+').unwrap_or(text);
    match text.strip_prefix("0X") {
        Some(digits) => usize::from_str_radix(digits, 16).ok(),
        None => usize::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

/// A variable as HIP stores it, unless it counts as unset.
fn hip_flag(value: &str, version: (u32, u32)) -> Option<String> {
    let unquoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let stored =
        if value.is_empty() && version >= (5, 6) { " " } else { unquoted.unwrap_or(value) };
    (!stored.is_empty()).then(|| stored.into())
}

fn hip_filter(cards: &[Card], list: &str, version: (u32, u32)) -> Vec<Card> {
    let find = |entry: &str| {
        if entry.starts_with("GPU-") && version >= (6, 2) {
            return cards.iter().find(|card| uuid(card).contains(entry));
        }
        cards.get(entry.parse().ok().filter(|index: &usize| index.to_string() == entry)?)
    };
    let mut visible = Vec::<Card>::new();
    for card in list.split(',').map_while(find) {
        if visible.iter().all(|earlier| earlier.index != card.index) {
            visible.push(card.clone());
        }
    }
    visible
}

/// The architecture that a version such as `10.3.0` names.
fn overridden(version: &str) -> Option<String> {
    let numbers = version.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>()?;
    let [major, minor, stepping] = numbers[..] else { return None };
    Some(format!("gfx{major}{minor:x}{stepping:x}"))
}
