//! A copy-on-write spatial index: a clone shares every node that has not changed since.
//!
//! It is an octree over earth-centred coordinates, so the poles and the 180th meridian need no
//! special handling. A level at which all entries agree is skipped, and people at the same point
//! are split by key. Neither the order of loading nor a crowd can therefore unbalance it.

use std::{mem, sync::Arc, thread};

use crate::area::{SphericalCap, Xyz};

/// A leaf splits above this many entries.
const LEAF: usize = 512;
/// A branch that has shrunk to this many becomes a leaf again.
const SPARSE: usize = LEAF / 4;

/// Fewer entries than this are built on the thread that has them.
const WORTH_A_THREAD: usize = 50_000;
/// A build splits between threads this many times over, since its halves may differ much in size.
const FORKS: u32 = 3;

const STEPS_PER_METRE: f64 = 256.0;

/// Earth-centred coordinates, to 4 mm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct GridPoint([i32; 3]);

impl GridPoint {
    pub fn new(at: impl Into<Xyz>) -> Self {
        Self(at.into().0.map(|metres| (metres * STEPS_PER_METRE).round() as i32))
    }

    #[inline]
    pub fn xyz(self) -> Xyz {
        Xyz([self.0[0].into(), self.0[1].into(), self.0[2].into()]) * (1.0 / STEPS_PER_METRE)
    }
}

/// One place of a subscriber or postal code, with all that a search needs to know about it.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(4))]
pub(crate) struct Entry {
    pub spot: GridPoint,
    pub owner: u32,
    /// Extra data, which the tree does not read. For a home or position it is the time of the
    /// latest fix in milliseconds. For a watched place it identifies the subscription.
    pub tag: i64,
    /// How many metres around the spot the entry may reach; NaN if that is not known.
    pub spread: f32,
}

impl PartialEq for Entry {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let rest = |e: &Self| (e.spot, e.tag, e.spread.to_bits());
        self.owner == other.owner && rest(self) == rest(other)
    }
}

/// Levels 0 to 31 take one bit from each coordinate, and the rest three bits of the owner.
const LEVELS: u32 = 32 + 11;

impl Entry {
    fn digit(&self, level: u32) -> usize {
        let bit = |axis: usize| (self.spot.0[axis] >> (31 - level)) as usize & 1;
        match level {
            ..32 => bit(0) | bit(1) << 1 | bit(2) << 2,
            _ => (self.owner >> (3 * (LEVELS - 1 - level))) as usize & 7,
        }
    }

    /// The first level at which two entries go to different children, or `LEVELS` if they never do.
    fn first_difference(&self, other: &Self) -> u32 {
        let ([a, b, c], [x, y, z]) = (self.spot.0, other.spot.0);
        match (a ^ x) | (b ^ y) | (c ^ z) {
            0 => 32 + ((self.owner ^ other.owner).leading_zeros() + 1) / 3,
            bits => bits.leading_zeros(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Node {
    /// These bounds may be wider than needed after a removal.
    low: GridPoint,
    high: GridPoint,
    /// The greatest spread of any entry.
    pub spread: f32,
    count: usize,
    pub content: Content,
}

#[derive(Clone)]
pub(crate) enum Content {
    Leaf(Vec<Entry>),
    /// Every entry under this branch has the same digits as `sample` at all levels before `level`.
    Branch {
        level: u32,
        sample: Entry,
        children: [Option<Arc<Node>>; 8],
    },
}

impl Node {
    fn leaf(entries: Vec<Entry>) -> Self {
        let (low, high) = (GridPoint([i32::MAX; 3]), GridPoint([i32::MIN; 3]));
        let mut node =
            Self { low, high, spread: 0.0, count: 0, content: Content::Leaf(Vec::new()) };
        entries.iter().for_each(|entry| node.extend_bounds(entry));
        Self { content: Content::Leaf(entries), ..node }
    }

    fn extend_bounds(&mut self, entry: &Entry) {
        self.cover(entry.spot, entry.spot, entry.spread);
        self.count += 1;
    }

    fn cover(&mut self, low: GridPoint, high: GridPoint, spread: f32) {
        for axis in 0..3 {
            self.low.0[axis] = self.low.0[axis].min(low.0[axis]);
            self.high.0[axis] = self.high.0[axis].max(high.0[axis]);
        }
        self.spread = self.spread.max(spread);
    }

    /// A cap that holds every entry's spot.
    pub fn cap(&self) -> SphericalCap {
        let (low, high) = (self.low.xyz(), self.high.xyz());
        let centre = ((low + high) * 0.5).on_surface();
        let corner = |i: usize| (centre.0[i] - low.0[i]).max(high.0[i] - centre.0[i]);
        SphericalCap::with_chord(centre, Xyz([corner(0), corner(1), corner(2)]).length())
    }

    /// How many entries are in it.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The spot that all entries share, if they do.
    pub fn only_spot(&self) -> Option<GridPoint> {
        (self.low == self.high).then_some(self.low)
    }

    fn split(&mut self) {
        let Content::Leaf(entries) = &self.content else { return };
        let sample = entries[0];
        let level =
            entries.iter().map(|entry| entry.first_difference(&sample)).min().unwrap_or(LEVELS);
        if level < LEVELS {
            let mut parts: [Vec<Entry>; 8] = Default::default();
            entries.iter().for_each(|entry| parts[entry.digit(level)].push(*entry));
            let children = parts.map(|mut part| {
                part.shrink_to_fit();
                (!part.is_empty()).then(|| Arc::new(Self::leaf(part)))
            });
            self.content = Content::Branch { level, sample, children };
        }
    }

    /// The node for `entries`, which it reorders. The work may split between threads `forks` times over.
    fn build(entries: &mut [Entry], forks: u32) -> Option<Arc<Self>> {
        let sample = *entries.first()?;
        let level = (entries.len() > LEAF)
            .then(|| entries.iter().map(|entry| entry.first_difference(&sample)).min())
            .flatten();
        let Some(level) = level.filter(|level| *level < LEVELS) else {
            return Some(Arc::new(Self::leaf(entries.to_vec())));
        };
        let count = entries.len();
        let mut children: [Option<Arc<Node>>; 8] = Default::default();
        build_children(entries, level, &mut children, forks);
        let mut node = Self::leaf(Vec::new());
        for child in children.iter().flatten() {
            node.cover(child.low, child.high, child.spread);
        }
        Some(Arc::new(Self { count, content: Content::Branch { level, sample, children }, ..node }))
    }

    fn collect(&self, into: &mut Vec<Entry>) {
        match &self.content {
            Content::Leaf(entries) => into.extend(entries),
            Content::Branch { children, .. } => {
                children.iter().flatten().for_each(|c| c.collect(into))
            }
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Octree(Option<Arc<Node>>);

impl Octree {
    /// Much quicker than putting them in one by one.
    pub fn of(mut entries: Vec<Entry>) -> Self {
        Self(Node::build(&mut entries, FORKS))
    }

    pub fn root(&self) -> Option<&Arc<Node>> {
        self.0.as_ref()
    }

    /// Takes out `old`, which must be present, and puts in `new`.
    pub fn replace(&mut self, old: Option<Entry>, new: Option<Entry>) {
        if old != new {
            old.inspect(|entry| remove(&mut self.0, entry));
            new.inspect(|entry| insert(&mut self.0, entry));
        }
    }
}

/// Fills `children`, which are all eight or those that share the higher bits of their digit at `level`.
fn build_children(
    entries: &mut [Entry],
    level: u32,
    children: &mut [Option<Arc<Node>>],
    forks: u32,
) {
    if let [child] = children {
        return *child = Node::build(entries, forks);
    }
    let (bit, mut lower) = (children.len() / 2, 0);
    for index in 0..entries.len() {
        // Swapping every time avoids an unpredictable branch.
        let is_lower = entries[index].digit(level) & bit == 0;
        entries.swap(lower, index);
        lower += usize::from(is_lower);
    }
    let ((low, high), (low_children, high_children)) =
        (entries.split_at_mut(lower), children.split_at_mut(bit));
    if forks > 0 && low.len().min(high.len()) > WORTH_A_THREAD {
        thread::scope(|scope| {
            scope.spawn(|| build_children(low, level, low_children, forks - 1));
            build_children(high, level, high_children, forks - 1);
        });
    } else {
        build_children(low, level, low_children, forks);
        build_children(high, level, high_children, forks);
    }
}

fn insert(slot: &mut Option<Arc<Node>>, entry: &Entry) {
    let node = Arc::make_mut(slot.get_or_insert_with(|| Arc::new(Node::leaf(Vec::new()))));
    if let Content::Branch { level, sample, .. } = node.content
        && entry.first_difference(&sample) < level
    {
        // The entry belongs beside this branch, at a level that was skipped.
        let level = entry.first_difference(&sample);
        let mut children: [Option<Arc<Node>>; 8] = Default::default();
        let content = mem::replace(&mut node.content, Content::Leaf(Vec::new()));
        children[sample.digit(level)] = Some(Arc::new(Node { content, ..*node }));
        node.content = Content::Branch { level, sample, children };
    }
    node.extend_bounds(entry);
    match &mut node.content {
        Content::Branch { level, children, .. } => {
            insert(&mut children[entry.digit(*level)], entry)
        }
        Content::Leaf(entries) => {
            if entries.len() == entries.capacity() {
                // Doubling would leave a third of the index empty.
                entries.reserve_exact(4 + entries.len() / 5);
            }
            entries.push(*entry);
            if entries.len() > LEAF {
                node.split();
            }
        }
    }
}

fn remove(slot: &mut Option<Arc<Node>>, entry: &Entry) {
    let Some(node) = slot.as_mut().map(Arc::make_mut) else { return };
    node.count -= 1;
    match &mut node.content {
        Content::Leaf(entries) => {
            if let Some(index) = entries.iter().position(|held| held == entry) {
                entries.swap_remove(index);
            }
            if entries.len() < entries.capacity() / 2 {
                entries.shrink_to_fit();
            }
        }
        Content::Branch { level, children, .. } => {
            remove(&mut children[entry.digit(*level)], entry);
            if node.count <= SPARSE {
                let mut entries = Vec::with_capacity(node.count);
                node.collect(&mut entries);
                *node = Node::leaf(entries);
            }
        }
    }
    if node.count == 0 {
        *slot = None;
    }
}
