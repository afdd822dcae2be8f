//! What an operator here has ended of a peer's alert stays ended in the peer's later versions, unless
//! one of those is more severe there.

use hailer_core::Shape;
use hailer_formats::alert::Alert;

use super::ground::{Ground, Patch, area_of, patches, reach};
use crate::alerts::Request;
use crate::alerts::copies::EndedHere;

const STAYS_ENDED: &str = "what an operator here has ended of it stays ended";
const MORE_SEVERE: &str =
    "it is more severe where an operator here had ended it, so people there are warned again";
const UNCUT: &str = "it warns people again for whom an operator here had ended it";

/// Takes `endings` out of the request. `had` is the version that people here are under. It returns
/// whether someone must approve what is left.
pub(super) fn carry_over(endings: &[EndedHere], had: &Alert, request: &mut Request) -> bool {
    let mut warnings = Vec::new();
    for ending in endings {
        let before = patches(&ending.before);
        let (named, others): (Vec<_>, Vec<_>) =
            before.iter().copied().partition(|it| it.is_named(&ending.blocks));
        for patch in named {
            warnings.extend(carry(patch, &others, &[], had, &mut request.alert));
        }
        let is_kept = ending.area.as_ref().is_some_and(|area| had.except.contains(area));
        // It may be left out by its codes.
        let mut had = had.clone();
        had.except.extend(is_kept.then(|| area_of(&ending.shapes)));
        for shape in &ending.shapes {
            let ended = Ground::of([shape]);
            let ranks = before.iter().filter(|it| ended.is_near(it.shape, reach(&had)));
            let Some(rank) = ranks.map(|it| it.rank).min() else { continue };
            let patch = Patch { shape, name: None, rank };
            warnings.extend(carry(patch, &[], &before, &had, &mut request.alert));
        }
    }
    warnings.sort_unstable();
    warnings.dedup();
    request.warnings.extend(warnings.iter().map(|it| it.to_string()));
    warnings.contains(&UNCUT)
}

/// Takes one `ended` shape out of `now`, and gives the warning for that. The cancel left `others` in
/// force there, and put an end to `overridden`, however severe.
fn carry(
    ended: Patch,
    others: &[Patch],
    overridden: &[Patch],
    had: &Alert,
    now: &mut Alert,
) -> Option<&'static str> {
    let ground = Ground::of([ended.shape]);
    let is_there = |it: &Patch| ground.is_near(it.shape, 0.0);
    let is_excepted = |of: &Alert| of.except.iter().any(|it| it.shapes.contains(ended.shape));
    let is_warned_again = patches(had).iter().any(|it| !it.is_among(others) && is_there(it));
    if is_excepted(now) || is_warned_again && !is_excepted(had) {
        return None;
    }
    let offered = now.clone();
    let there = Vec::from_iter(patches(&offered).into_iter().filter(is_there));
    let is_worse =
        |it: &Patch| it.rank > ended.rank && !it.is_among(others) && !it.is_among(overridden);
    let (staying, going): (Vec<Patch>, Vec<Patch>) =
        there.iter().copied().partition(|it| is_worse(it) || it.is_among(others));
    let is_more_severe = staying.iter().any(is_worse);
    // Where anything stays, only whole shapes can go.
    let is_staying = |it: &Patch| staying.iter().any(|own| own.shape == it.shape);
    let (inside, across): (Vec<Patch>, Vec<Patch>) =
        going.iter().copied().partition(|it| ground.covers(it.shape));
    for block in &mut now.blocks {
        let name = block.name.as_ref();
        let goes = |shape: &Shape| inside.iter().any(|it| it.name == name && it.shape == shape);
        block.area.shapes.retain(|shape| !goes(shape));
    }
    now.blocks.retain(|block| !block.area.is_empty());
    if now.blocks.is_empty() {
        now.blocks.clone_from(&offered.blocks);
    }
    let is_reached = reach(now) > 0.0 && !overridden.is_empty();
    if staying.is_empty() && (!going.is_empty() || is_reached) {
        now.except.push(area_of([ended.shape]));
    }
    if reach(now) > 0.0 && overridden.is_empty() && inside.iter().any(|it| !is_staying(it)) {
        now.lifted.push(area_of([ended.shape]));
    }
    match () {
        () if is_more_severe => Some(MORE_SEVERE),
        () if !staying.is_empty() && !across.is_empty() => Some(UNCUT),
        () => (!going.is_empty()).then_some(STAYS_ENDED),
    }
}
