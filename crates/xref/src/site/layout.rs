//! A layered layout of a directed graph, in Sugiyama's steps.
//!
//! 1. Nodes stand in rows, each below all that reach it without a back edge.
//! 2. The edges that pass rows on their way to one node share a *trunk*, which takes a narrow slot in each of those rows.
//!    So no edge crosses a node. Back edges have a trunk of their own.
//! 3. Sweeps down and up sort each row by where its neighbors are, and move it as near to them as it fits.
//!
//! Trunks can need a quadratic number of slots. The longest get none once the budget is spent, which keeps this linear.

const GAP: f64 = 14.0;
const SLOTS_PER_NODE: usize = 24;
const LEAST_SLOTS: usize = 2000;
const SWEEPS: usize = 7;
/// The last sweeps only straighten.
const SORTING_SWEEPS: usize = 5;
/// How much more a trunk insists on its place than a node.
const TRUNK_WEIGHT: f64 = 6.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Down,
    Up,
}

pub struct Trunk {
    pub target: usize,
    pub direction: Direction,
    pub sources: Vec<usize>,
    /// Going down, the rows between the highest source and the target. Going up, all from the target to the lowest source.
    pub rows: std::ops::Range<usize>,
    /// The slot in the first of those rows, which the others follow. `None` if there was no room.
    first_slot: Option<usize>,
}

/// Room in a row. The first slots are those of the nodes.
#[derive(Default)]
struct Slot {
    row: usize,
    width: f64,
    center: f64,
    above: Vec<usize>,
    below: Vec<usize>,
    /// The node at which a back edge turns, if it does in this row.
    beside: Option<usize>,
}

pub struct Layout {
    slots: Vec<Slot>,
    node_count: usize,
    pub trunks: Vec<Trunk>,
    pub row_count: usize,
    pub width: usize,
}

/// The row of each node: its longest distance from the start, along edges that go forward in reverse postorder.
fn rows(edges: &[Vec<usize>]) -> Vec<usize> {
    let (mut postorder, mut is_seen) = (Vec::new(), vec![false; edges.len()]);
    for root in 0..edges.len() {
        let mut path =
            if std::mem::replace(&mut is_seen[root], true) { continue } else { vec![(root, edges[root].iter())] };
        while let Some((node, rest)) = path.last_mut() {
            match rest.find(|&&next| !std::mem::replace(&mut is_seen[next], true)) {
                Some(&next) => path.push((next, edges[next].iter())),
                None => {
                    postorder.push(*node);
                    path.pop();
                }
            }
        }
    }
    let (mut rows, mut is_placed) = (vec![0; edges.len()], vec![false; edges.len()]);
    for &node in postorder.iter().rev() {
        is_placed[node] = true;
        for &next in edges[node].iter().filter(|&&next| !is_placed[next]) {
            rows[next] = rows[next].max(rows[node] + 1);
        }
    }
    rows
}

/// The shortest comes first.
fn trunks(edges: &[Vec<usize>], rows: &[usize]) -> Vec<Trunk> {
    let mut sources = vec![Vec::new(); edges.len()];
    edges.iter().enumerate().for_each(|(from, targets)| targets.iter().for_each(|&to| sources[to].push(from)));
    let mut trunks = Vec::new();
    for (target, sources) in sources.into_iter().enumerate() {
        let (higher, lower): (Vec<_>, Vec<_>) = sources.into_iter().partition(|&from| rows[from] < rows[target]);
        let down = higher.iter().map(|&from| rows[from] + 1).min().map(|first| first..rows[target]);
        let up = lower.iter().map(|&from| rows[from] + 1).max().map(|end| rows[target]..end);
        for (direction, sources, rows) in [(Direction::Down, higher, down), (Direction::Up, lower, up)] {
            trunks.extend(rows.map(|rows| Trunk { target, direction, sources, rows, first_slot: None }));
        }
    }
    trunks.sort_by_key(|trunk| trunk.rows.len());
    trunks
}

impl Layout {
    /// `edges` has the successors of each node, each once.
    pub fn new(edges: &[Vec<usize>], widths: &[usize]) -> Layout {
        let rows = rows(edges);
        let slots = rows.iter().zip(widths).map(|(&row, &width)| Slot { row, width: width as f64, ..Slot::default() });
        let row_count = rows.iter().max().map_or(0, |last| last + 1);
        let mut layout =
            Layout { slots: slots.collect(), node_count: rows.len(), trunks: Vec::new(), row_count, width: 0 };
        for mut trunk in trunks(edges, &rows) {
            if layout.slots.len() + trunk.rows.len() <= LEAST_SLOTS + SLOTS_PER_NODE * rows.len() {
                layout.add_slots(&mut trunk);
            }
            for &source in trunk.sources.iter().filter(|_| trunk.direction == Direction::Down) {
                layout.entry(&trunk, source).inspect(|&next| layout.link(source, next));
            }
            layout.trunks.push(trunk);
        }
        layout.arrange();
        layout
    }

    fn add_slots(&mut self, trunk: &mut Trunk) {
        let first = *trunk.first_slot.insert(self.slots.len());
        self.slots.extend(trunk.rows.clone().map(|row| Slot { row, ..Slot::default() }));
        let Some(last) = (first..self.slots.len()).last() else { return };
        (first..last).for_each(|slot| self.link(slot, slot + 1));
        match trunk.direction {
            Direction::Down => self.link(last, trunk.target),
            Direction::Up => {
                self.slots[last].beside = trunk.sources.iter().copied().max_by_key(|&source| self.row(source));
                self.slots[first].beside = Some(trunk.target);
            }
        }
    }

    fn link(&mut self, upper: usize, lower: usize) {
        self.slots[upper].below.push(lower);
        self.slots[lower].above.push(upper);
    }

    /// The slot to which the edge from a source goes first. `None` if the edge has no room.
    pub fn entry(&self, trunk: &Trunk, source: usize) -> Option<usize> {
        match (trunk.direction, self.row(source)) {
            (Direction::Down, row) if row + 1 == trunk.rows.end => Some(trunk.target),
            (Direction::Down, row) => trunk.slot(row + 1),
            (Direction::Up, row) => trunk.slot(row),
        }
    }

    pub fn row(&self, slot: usize) -> usize {
        self.slots[slot].row
    }

    pub fn center(&self, slot: usize) -> usize {
        self.slots[slot].center.round() as usize
    }

    fn arrange(&mut self) {
        let mut members = vec![Vec::new(); self.row_count];
        self.slots.iter().enumerate().for_each(|(index, slot)| members[slot.row].push(index));
        for sweep in 0..SWEEPS {
            let direction = if sweep % 2 == 0 { Direction::Down } else { Direction::Up };
            for step in 0..self.row_count {
                let row = &mut members[if direction == Direction::Down { step } else { self.row_count - 1 - step }];
                let mut wishes: Vec<_> = row.iter().map(|&slot| (self.wish(slot, direction), slot)).collect();
                if sweep < SORTING_SWEEPS {
                    wishes.sort_by(|left, right| left.0.total_cmp(&right.0));
                }
                *row = wishes.iter().map(|wish| wish.1).collect();
                self.place(&wishes);
            }
        }
        let left = self.slots.iter().map(|slot| slot.center - slot.width / 2.0).fold(f64::INFINITY, f64::min);
        self.slots.iter_mut().for_each(|slot| slot.center += GAP - left);
        self.width = self.slots.iter().map(|slot| (slot.center + slot.width / 2.0 + GAP) as usize).max().unwrap_or(0);
    }

    /// Where a slot would be if it were alone in its row.
    fn wish(&self, index: usize, direction: Direction) -> f64 {
        let slot = &self.slots[index];
        let neighbors = if direction == Direction::Down { &slot.above } else { &slot.below };
        // A trunk runs straight, whatever joins it.
        let own = neighbors.iter().find(|&&other| index.min(other) >= self.node_count);
        let neighbors = own.map_or(&neighbors[..], std::slice::from_ref);
        match (neighbors.len(), slot.beside) {
            (0, Some(node)) => self.wish(node, direction) - self.slots[node].width / 2.0 - GAP,
            (0, None) => slot.center,
            (count, _) => neighbors.iter().map(|&other| self.slots[other].center).sum::<f64>() / count as f64,
        }
    }

    /// Puts the slots of a row, in this order, as near to their wishes as they fit, by the least squares. Slots that
    /// would overlap are pooled, and move as one.
    fn place(&mut self, wishes: &[(f64, usize)]) {
        // Each pool has its number of slots, its weight, and the shift that it wants from the tightest packing.
        let (mut pools, mut end) = (Vec::<(usize, f64, f64)>::new(), 0.0);
        for &(wish, index) in wishes {
            let slot = &mut self.slots[index];
            (slot.center, end) = (end + slot.width / 2.0, end + slot.width + GAP);
            let mut pool = (1, if index < self.node_count { 1.0 } else { TRUNK_WEIGHT }, wish - slot.center);
            while let Some(earlier) = pools.pop_if(|earlier| earlier.2 > pool.2) {
                let weight = earlier.1 + pool.1;
                pool = (earlier.0 + pool.0, weight, (earlier.1 * earlier.2 + pool.1 * pool.2) / weight);
            }
            pools.push(pool);
        }
        let shifts = pools.into_iter().flat_map(|(count, _, shift)| std::iter::repeat_n(shift, count));
        wishes.iter().zip(shifts).for_each(|(wish, shift)| self.slots[wish.1].center += shift);
    }
}

impl Trunk {
    pub fn slot(&self, row: usize) -> Option<usize> {
        self.first_slot.filter(|_| self.rows.contains(&row)).map(|first| first + row - self.rows.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_is_below_both_arms_and_a_loop_goes_up() {
        assert_eq!(rows(&[vec![1, 3], vec![2], vec![1, 3], vec![], vec![4]]), [0, 1, 2, 3, 0]);
    }

    #[test]
    fn nothing_overlaps_in_a_row() {
        let edges: Vec<_> = (0..60).map(|node| vec![(node * 7 + 1) % 60, (node * 11 + 2) % 60]).collect();
        let layout = Layout::new(&edges, &(0..60).map(|node| 40 + node).collect::<Vec<_>>());
        for (index, one) in layout.slots.iter().enumerate() {
            for other in layout.slots[..index].iter().filter(|other| other.row == one.row) {
                assert!((one.center - other.center).abs() > (one.width + other.width) / 2.0);
            }
        }
    }

    #[test]
    fn long_edges_take_linear_room() {
        let edges: Vec<_> = (0..2000).map(|node| vec![(node + 1) % 2000, 1999 - node]).collect();
        let layout = Layout::new(&edges, &[40; 2000]);
        assert!(layout.slots.len() <= LEAST_SLOTS + SLOTS_PER_NODE * 2000);
        assert!(layout.trunks.iter().any(|trunk| trunk.first_slot.is_none()));
    }
}
