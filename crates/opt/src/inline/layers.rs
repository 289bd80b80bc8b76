//! The order in which the inliner finishes functions.
//!
//! A function comes after those that it calls. It also comes after those whose address it takes, itself or through a
//! small table such as that of a `dyn Fn`, since inlining may turn such an address into a call. That is only a wish, and
//! is dropped where it would be part of a cycle, so that it never displaces a real call.

use irkit_ir::entity::Table;
use irkit_ir::{Body, GlobalId, Module};

use super::Named;

/// A constant of more bytes than this is not searched for functions.
const MAX_TABLE: u64 = 128;

type Graph = Table<GlobalId, Vec<GlobalId>>;

/// The defined functions, each in a later layer than those that it waits for, other than over an edge that closes a cycle.
pub(super) fn layers(module: &Module, named: &Table<GlobalId, Named>) -> Vec<Vec<GlobalId>> {
    // Starting at the largest functions makes it their calls that close cycles, and those are seldom inlined.
    let mut roots: Vec<GlobalId> = module.defined_functions().collect();
    roots.sort_by_key(|&id| std::cmp::Reverse(module.body(id).map_or(0, Body::inst_bound)));
    let mut graph: Graph = Table::filled(module.global_bound(), Vec::new());
    let mut calls = Table::filled(module.global_bound(), 0);
    for &id in &roots {
        graph[id].extend(named[id].iter().filter(|it| it.1).map(|it| it.0));
        calls[id] = graph[id].len();
        named[id].iter().filter(|it| !it.1).for_each(|it| add_functions_of(module, it.0, &mut graph[id]));
    }
    let components = components(&graph, &roots);
    for &id in &roots {
        graph[id].extract_if(calls[id].., |wish| components[*wish] == components[id]).for_each(drop);
    }
    let (mut layers, mut heights) = (Vec::<Vec<GlobalId>>::new(), Table::filled(module.global_bound(), 0));
    for id in postorder(&graph, &roots) {
        let layer = graph[id].iter().map(|&earlier| heights[earlier]).max().unwrap_or(0);
        heights[id] = layer + 1;
        layers.resize_with(layers.len().max(layer + 1), Vec::new);
        layers[layer].push(id);
    }
    layers
}

/// Adds a global that is a function, or the functions in one that is a small table.
fn add_functions_of(module: &Module, id: GlobalId, found: &mut Vec<GlobalId>) {
    let ty = module[id].value_type;
    let mut add = |id: GlobalId| found.extend(module.body(id).map(|_| id));
    match module[id].as_variable().map(|variable| variable.initializer) {
        None => add(id),
        Some(Some(table)) if ty.is_aggregate() && module.data_layout.alloc_size(ty) <= MAX_TABLE => {
            module.constants.visit_globals(table, &mut add)
        }
        Some(_) => {}
    }
}

fn postorder(graph: &Graph, roots: &[GlobalId]) -> Vec<GlobalId> {
    let (mut order, mut stack, mut is_seen) = (Vec::new(), Vec::new(), Table::filled(graph.len(), false));
    for &root in roots {
        stack.extend((!std::mem::replace(&mut is_seen[root], true)).then(|| (root, graph[root].iter())));
        while let Some((id, rest)) = stack.last_mut() {
            match rest.find(|&&next| !std::mem::replace(&mut is_seen[next], true)) {
                Some(&next) => stack.push((next, graph[next].iter())),
                None => {
                    order.push(*id);
                    stack.pop();
                }
            }
        }
    }
    order
}

/// For each function, one member that stands for all that are on a cycle with it. By Kosaraju's method: from what is left
/// last in postorder, the reversed edges reach just its component.
fn components(graph: &Graph, roots: &[GlobalId]) -> Table<GlobalId, Option<GlobalId>> {
    let mut reversed = irkit_ir::entity::Lists::default();
    reversed.rebuild(graph.len(), roots.iter().flat_map(|&from| graph[from].iter().map(move |&to| (to, from))));
    let (mut components, mut work) = (Table::filled(graph.len(), None), Vec::new());
    for leader in postorder(graph, roots).into_iter().rev() {
        work.push(leader);
        while let Some(id) = work.pop() {
            if components[id].is_none() {
                components[id] = Some(leader);
                work.extend_from_slice(&reversed[id]);
            }
        }
    }
    components
}
