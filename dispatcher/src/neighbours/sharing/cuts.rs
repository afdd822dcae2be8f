//! What a peer's cancel may end of the version that people here are under. That may be an older one, in
//! which the same names stand for other ground.

use hailer_core::Shape;
use hailer_formats::alert::{Alert, AreaSpec};

use super::ground::{Ground, Patch, area_of, gaps, patches, reach};

/// What a partial cancel names here.
pub(super) enum Cut {
    Area(AreaSpec),
    Blocks(Vec<String>),
}

impl Cut {
    /// Whether it takes this shape out.
    pub fn takes(&self, patch: &Patch) -> bool {
        match self {
            Self::Area(area) => area.shapes.contains(patch.shape),
            Self::Blocks(names) => patch.is_named(names),
        }
    }

    /// Puts back into `now` what this would take from `had`.
    pub fn undo(&self, had: &Alert, now: &mut Alert) {
        if let Self::Area(area) = self {
            now.except.retain(|it| it != area);
        }
        for block in &had.blocks {
            let is_taken = |shape: &&Shape| match self {
                Self::Area(area) => area.shapes.contains(shape),
                Self::Blocks(names) => block.name.as_ref().is_some_and(|it| names.contains(it)),
            };
            let mut kept = block.clone();
            kept.area = area_of(block.area.shapes.iter().filter(is_taken));
            now.lifted.retain(|it| !it.shapes.iter().any(|it| kept.area.shapes.contains(it)));
            match now.blocks.iter_mut().find(|it| it.name == block.name) {
                _ if kept.area.is_empty() => {}
                Some(same) => same.area.shapes.extend(kept.area.shapes),
                None => now.blocks.push(kept),
            }
        }
    }
}

/// The shapes of `had` all of whose people were under `ended`, and then the others that are in force.
pub(super) fn spoken_for<'a>(had: &'a Alert, ended: &Alert) -> (Vec<Patch<'a>>, Vec<Patch<'a>>) {
    let (covered, own_gaps) = (Ground::of(patches(ended).iter().map(|it| it.shape)), gaps(had));
    let gaps = Ground::of(gaps(ended).into_iter().filter(|gap| !own_gaps.contains(gap)));
    let is_in_force = |it: &Patch| !had.except.iter().any(|area| area.shapes.contains(it.shape));
    patches(had).into_iter().filter(is_in_force).partition(|it| {
        reach(ended) >= reach(had)
            && covered.covers(it.shape)
            && !gaps.is_near(it.shape, reach(had))
    })
}

/// The ground of `now` that `staying` does not warn as severely.
fn beyond<'a>(now: &'a Alert, had: &Alert, staying: &[Patch]) -> Ground<'a> {
    let is_new = |it: &Patch| reach(now) > reach(had) || !it.is_among(staying);
    Ground::of(patches(now).into_iter().filter(is_new).map(|it| it.shape))
}

/// For a cancel of `area`, which `now` leaves out. A shape that goes takes its reach with it.
pub(super) fn of_area(area: AreaSpec, had: &Alert, now: &Alert) -> Vec<Cut> {
    let is_ended = had.except.iter().any(|own| own.to_json() == area.to_json());
    let cut = Cut::Area(area);
    let (going, staying): (Vec<_>, Vec<_>) = patches(had).into_iter().partition(|it| cut.takes(it));
    let warned = beyond(now, had, &staying);
    let is_warned =
        |it: &Patch| reach(had) > 0.0 && warned.is_near(it.shape, reach(had) + reach(now));
    if is_ended || going.iter().any(is_warned) { Vec::new() } else { vec![cut] }
}

/// For a cancel of the blocks with these `names`, which were those of `ended`.
pub(super) fn of_blocks(names: &[String], ended: &Alert, had: &Alert, now: &Alert) -> Vec<Cut> {
    let ((mut spoken, unspoken), all) = (spoken_for(had, ended), patches(had));
    let (named, staying): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.is_named(names));
    let (apart, warned) = (reach(had) + reach(now), beyond(now, had, &staying));
    let mut cuts = Vec::new();
    // Only a cancel by name can end a block and leave another that overlaps it.
    if !named.is_empty()
        && !unspoken.iter().any(|it| it.is_named(names))
        && !named.iter().any(|it| warned.is_near(it.shape, apart))
    {
        let here = names.iter().filter(|name| named.iter().any(|it| it.name == Some(*name)));
        cuts.push(Cut::Blocks(here.cloned().collect()));
        spoken.retain(|it| !it.is_named(names));
    }
    let warned = beyond(now, had, &[]);
    spoken.retain(|it| !warned.is_near(it.shape, apart));
    if !spoken.is_empty() {
        cuts.push(Cut::Area(area_of(spoken.iter().map(|it| it.shape))));
    }
    cuts
}
