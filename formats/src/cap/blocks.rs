//! Groups CAP's info blocks by the ground that they cover. CAP repeats an area for each language
//! and each statement about it, but Hailer sends a person one message. So each shape and code is
//! gathered with all the info blocks that name it.

use std::collections::HashMap;

use hailer_core::{Shape, language};

use super::{Info, InfoArea, LONG_TEXT_PARAMETER, SHORT_TEXT_PARAMETER, UNNAMED_AREA};
use crate::Error;
use crate::alert::{
    AreaSpec, Block, MAX_BLOCKS, MAX_CODES, MAX_NAME_BYTES, MAX_TEXT_BYTES, MAX_TRANSLATIONS, Text,
};
use crate::error::excerpt;
use crate::limits::MAX_TOTAL_TEXT_BYTES;

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Identity<'a> {
    Shape(Vec<u64>),
    Code(&'a str),
}

#[derive(Clone, Copy)]
pub(super) enum Piece<'a> {
    Shape(&'a Shape),
    Code(&'a str),
}

/// The blocks, in the order of `infos`, and the info blocks that make up the first.
pub(super) fn arrange<'a>(
    infos: &[&'a Info],
    warnings: &mut Vec<String>,
) -> Result<(Vec<Block>, Vec<&'a Info>), Error> {
    let texts: Vec<Text> = infos.iter().map(|info| text(info, warnings)).collect();
    let groups = group(infos);
    if groups.len() > MAX_BLOCKS || groups.iter().any(|it| it.area.codes.len() > MAX_CODES) {
        return Err(Error::too_large("the message has too many separate areas or geocodes"));
    }
    let translations = translations(infos, &texts);
    let mut used = vec![false; infos.len()];
    let (mut blocks, mut leading, mut total) = (Vec::new(), Vec::new(), 0);
    for Group { mut members, area, names } in groups {
        for &translation in &translations[members[0]] {
            if members.iter().all(|&member| texts[member].language != texts[translation].language) {
                members.push(translation);
            }
        }
        let mut by_language: Vec<Text> = Vec::new();
        for &member in &members {
            let text = &texts[member];
            used[member] = true;
            total += size(text);
            match by_language.iter().position(|other| other.language == text.language) {
                Some(same) => {
                    // What is there is searched for the new text, which is quick but not free.
                    total += size(&by_language[same]) / 64;
                    add(&mut by_language[same], text);
                }
                None => by_language.push(text.clone()),
            }
            if total > MAX_TOTAL_TEXT_BYTES || by_language.len() > MAX_TRANSLATIONS {
                return Err(Error::too_large(
                    "the message has too much text, or too many languages",
                ));
            }
        }
        if blocks.is_empty() {
            let first = infos[members[0]];
            let alike =
                |info: &&Info| (info.severity, info.is_over()) == (first.severity, first.is_over());
            leading = members.iter().map(|&member| infos[member]).filter(alike).collect();
        }
        let mut block = block(area, by_language, warnings);
        (block.name, block.severity) = (name(&names), Some(infos[members[0]].severity));
        blocks.push(block);
    }
    for (text, _) in texts.iter().zip(used).filter(|(_, used)| !used) {
        let headline = excerpt(&text.headline, 60);
        warnings.push(format!("the info block `{headline}` has no usable area and was left out"));
    }
    let areas = infos.iter().filter(|info| info.has_area()).flat_map(|info| &info.areas);
    for area in areas.filter(|area| area.shapes.is_empty() && area.codes.is_empty()) {
        let name = excerpt(&area.description, 60);
        warnings
            .push(format!("the area `{name}` has no polygon, circle or geocode and was left out"));
    }
    Ok((blocks, leading))
}

/// Info blocks that share some ground.
struct Group<'a> {
    members: Vec<usize>,
    area: AreaSpec,
    /// What the first of them calls its parts.
    names: Vec<&'a str>,
}

fn group<'a>(infos: &[&'a Info]) -> Vec<Group<'a>> {
    let mut named_by: Vec<(Piece, Vec<usize>, &str)> = Vec::new();
    let mut known = HashMap::new();
    for (index, info) in infos.iter().enumerate() {
        let named = |area: &'a InfoArea| pieces(area).map(|piece| (piece, &*area.description));
        for (piece, name) in info.areas.iter().flat_map(named) {
            let at = *known.entry(identity(piece)).or_insert(named_by.len());
            match named_by.get_mut(at) {
                None => named_by.push((piece, vec![index], name)),
                Some((_, members, _)) if members.last() != Some(&index) => members.push(index),
                Some(_) => {}
            }
        }
    }
    let mut groups: Vec<Group> = Vec::new();
    let mut known = HashMap::new();
    for (piece, members, name) in &named_by {
        let at = *known.entry(members).or_insert(groups.len());
        if at == groups.len() {
            groups.push(Group {
                members: members.clone(),
                area: AreaSpec::default(),
                names: vec![],
            });
        }
        let names = &mut groups[at].names;
        if names.len() < MAX_NAME_BYTES && !names.iter().any(|known| std::ptr::eq(*known, *name)) {
            names.push(name);
        }
        match piece {
            Piece::Shape(shape) => groups[at].area.shapes.push((*shape).clone()),
            Piece::Code(code) => groups[at].area.codes.push((*code).to_owned()),
        }
    }
    groups
}

/// A block's name, from those of its parts.
fn name(parts: &[&str]) -> Option<String> {
    let mut kept: Vec<String> = Vec::new();
    for part in parts.iter().map(|part| one_line(&excerpt(part, 2 * MAX_NAME_BYTES))) {
        if !part.is_empty() && part != UNNAMED_AREA && !kept.contains(&part) {
            kept.push(part);
        }
    }
    let mut name = kept.join("; ");
    if name.len() > MAX_NAME_BYTES {
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES - '…'.len_utf8()));
        name.push('…');
    }
    Some(name).filter(|name| !name.is_empty())
}

/// The shapes and codes that make up an area. Codes beside a polygon or circle are ignored, because
/// they name whole districts that it touches and would widen it. Codes beside a point, such as an
/// epicentre, do count, unless they name only the state.
fn pieces(area: &InfoArea) -> impl Iterator<Item = Piece<'_>> {
    let is_drawn = !area.shapes.iter().all(super::is_point);
    let names_a_state =
        |code: &str| code.contains("3166") && code.contains("ISO") || code.contains("iso.org");
    let counts = move |code: &&String| area.shapes.is_empty() || !(is_drawn || names_a_state(code));
    let codes = area.codes.iter().filter(counts).map(|code| Piece::Code(code));
    area.shapes.iter().map(Piece::Shape).chain(codes)
}

pub(super) fn identity(piece: Piece<'_>) -> Identity<'_> {
    let numbers = match piece {
        Piece::Code(code) => return Identity::Code(code),
        Piece::Shape(Shape::Point(at)) => vec![at.lon(), at.lat()],
        Piece::Shape(Shape::Circle(at, radius)) => vec![at.lon(), at.lat(), radius.metres()],
        Piece::Shape(Shape::Polygon(polygon)) => polygon.rings().concat().into_flattened(),
    };
    Identity::Shape(numbers.into_iter().map(f64::to_bits).collect())
}

/// For each info block, the translations of it that do not repeat its area exactly. One may have
/// the same polygon with different rounding. One with no area is paired by its position among the
/// blocks of its language.
fn translations(infos: &[&Info], texts: &[Text]) -> Vec<Vec<usize>> {
    let mut counts = HashMap::<&str, usize>::new();
    let mut next = |language| *counts.entry(language).and_modify(|count| *count += 1).or_insert(1);
    let places: Vec<usize> = texts.iter().map(|text| next(text.language.as_str())).collect();
    let ordinals: Vec<_> =
        texts.iter().zip(places).map(|(text, n)| (n, counts[&*text.language])).collect();
    let bounds: Vec<_> = infos.iter().map(|info| bounds(info)).collect();
    let placed: Vec<bool> = infos.iter().map(|info| info.has_area()).collect();
    let is_translation = |a: usize, b: usize| match (bounds[a], bounds[b]) {
        _ if texts[a].language == texts[b].language => false,
        _ if !placed[b] => ordinals[a] == ordinals[b],
        (Some(one), Some(other)) if infos[a].severity == infos[b].severity => {
            let slack = |side: usize| 0.02 * (one[2 + side % 2] - one[side % 2]);
            (0..4).all(|side| (one[side] - other[side]).abs() <= slack(side))
        }
        _ => false,
    };
    let all = || 0..infos.len();
    all()
        .map(|a| all().filter(|&b| is_translation(a, b)).take(MAX_TRANSLATIONS).collect())
        .collect()
}

/// West, south, east and north of an info block's polygons.
fn bounds(info: &Info) -> Option<[f64; 4]> {
    let outlines =
        info.areas.iter().flat_map(|area| &area.shapes).filter_map(|shape| match shape {
            Shape::Polygon(polygon) => polygon.rings().first(),
            _ => None,
        });
    let boxes = outlines.flatten().map(|&[lon, lat]| [lon, lat, lon, lat]);
    boxes.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
}

pub(super) fn one_line(text: &str) -> String {
    let mut line = String::new();
    for word in text.split_whitespace() {
        line.extend([if line.is_empty() { "" } else { " " }, word]);
    }
    line
}

fn text(info: &Info, warnings: &mut Vec<String>) -> Text {
    let language = language::normalise(info.language.as_deref().unwrap_or("en-US"));
    let language = language.unwrap_or_else(|cause| {
        warnings.push(format!("{cause}; the language was taken as undetermined"));
        "und".to_owned()
    });
    let short_text = info.parameter(SHORT_TEXT_PARAMETER);
    let choices =
        [info.headline.as_deref(), Some(&*info.event), short_text, info.description.as_deref()];
    let headline = choices.into_iter().flatten().map(one_line).find(|line| !line.is_empty());
    let mut text = Text::new(language, headline.unwrap_or_else(|| "Emergency alert".into()));
    text.short_text = short_text.map(str::to_owned);
    text.instruction = info.instruction.clone();
    text.description = info.description.clone();
    // A sender who writes for phones may say what to do nowhere else.
    if let Some(long) = info.parameter(LONG_TEXT_PARAMETER) {
        let has_it = |said: &String| one_line(said).contains(&one_line(long));
        if !text.instruction.iter().chain(&text.description).any(has_it) {
            let has_instruction = text.instruction.is_some();
            let to = if has_instruction { &mut text.description } else { &mut text.instruction };
            append(to, Some(long));
        }
    }
    shorten(&mut text, warnings);
    text
}

fn append(to: &mut Option<String>, more: Option<&str>) {
    match (to.as_mut(), more) {
        (_, None) => {}
        (None, more) => *to = more.map(str::to_owned),
        (Some(to), Some(more)) if to.len() > MAX_TEXT_BYTES || to.contains(more) => {}
        (Some(to), Some(more)) => to.extend(["\n\n", more]),
    }
}

/// Appends the text of a less severe block for the same area and language.
fn add(text: &mut Text, lesser: &Text) {
    append(&mut text.description, Some(&*lesser.headline).filter(|other| *other != text.headline));
    append(&mut text.description, lesser.description.as_deref());
    append(&mut text.instruction, lesser.instruction.as_deref());
    if text.short_text.is_none() {
        text.short_text = lesser.short_text.clone();
    }
}

/// `by_language` holds one text for each language, and is never empty.
fn block(area: AreaSpec, mut by_language: Vec<Text>, warnings: &mut Vec<String>) -> Block {
    let mut own = by_language.remove(0);
    shorten(&mut own, warnings);
    let mut block = Block::new(area, own);
    for mut text in by_language {
        // A translation is completed from the block's own text, and the result must also fit the
        // size limit.
        let completed =
            crate::alert::Translation::from(text.clone()).over(&text.language, &block.text);
        if !completed.fits() {
            text = completed;
            shorten(&mut text, warnings);
        }
        block.translations.insert(text.language.clone(), text.into());
    }
    block
}

fn size(text: &Text) -> usize {
    let parts = [&text.instruction, &text.short_text, &text.description];
    64 + text.headline.len() + parts.into_iter().flatten().map(String::len).sum::<usize>()
}

/// A long bulletin is cut rather than refused, its longest part first.
fn shorten(text: &mut Text, warnings: &mut Vec<String>) {
    if !text.fits() {
        warnings.push("a text was over 16 KiB and was shortened".into());
    }
    while !text.fits() {
        let parts = [&mut text.instruction, &mut text.short_text, &mut text.description];
        let parts = parts.into_iter().flatten().chain([&mut text.headline]);
        let Some(longest) = parts.max_by_key(|part| part.len()) else { return };
        longest.truncate(longest.floor_char_boundary(longest.len().min(MAX_TEXT_BYTES) * 9 / 10));
        longest.push('…');
    }
}
