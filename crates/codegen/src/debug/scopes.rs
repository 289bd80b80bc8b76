//! Drafts the entries within a function: its blocks, inlined calls, variables, labels and calls.
//!
//! A parameter or an outermost variable of an inlined function names an abstract entry, which has its name and type for all
//! copies. One in a block describes itself: gdb takes an abstract block that a copy lacks for part of the enclosing scope,
//! where its variables would hide others.

use irkit_ir::{FieldName, Module, NodeId, NodeKind};
use smallvec::SmallVec;

use super::draft::{Draft, Format, Hole, Key, ListKind, Shape, Tag};
use super::expression::Expression;
use super::findings::{CallSite, Findings, Location, Scope, Variable};
use super::lists::{self, Range};
use super::nodes::{View, flag, tag_of};

/// An entry whose children are being written: its hole, its shape, and the draft's size after its attributes.
type Open = (usize, Shape, usize);

struct Drafter<'a> {
    module: &'a Module,
    findings: &'a Findings,
    draft: Draft,
    inlined: Vec<NodeId>,
}

/// Returns also the subprograms that are inlined.
pub fn draft(module: &Module, findings: &Findings, format: Format) -> (Draft, Vec<NodeId>) {
    let count = findings.variables.len() + findings.scopes.len() + findings.calls.len();
    let mut drafter =
        Drafter { module, findings, draft: Draft::new(format, 8 * count, 5 * count), inlined: Vec::new() };
    // Each scope's first child and next sibling. The function is nobody's, so 0 is none.
    let mut links = SmallVec::<[[usize; 2]; 16]>::from_elem([0; 2], findings.scopes.len());
    for (number, scope) in findings.scopes.iter().enumerate().skip(1).rev() {
        links[number][1] = std::mem::replace(&mut links[scope.parent][0], number);
    }
    let mut path = SmallVec::<[(Option<Open>, usize); 8]>::new();
    path.push((drafter.scope(0), links[0][0]));
    while let Some((open, next)) = path.pop() {
        if next == 0 {
            open.into_iter().for_each(|open| drafter.close(open));
        } else {
            path.extend([(open, links[next][1]), (drafter.scope(next), links[next][0])]);
        }
    }
    // LLVM's verifier wants these right in the function, and in no inlined call.
    findings.calls.iter().for_each(|call| drafter.call(call));
    (drafter.draft, drafter.inlined)
}

impl Drafter<'_> {
    /// Writes a scope's entry, unless it is the function or a block without variables, and all but the scopes in it.
    fn scope(&mut self, number: usize) -> Option<Open> {
        let Findings { scopes, variables, labels, .. } = self.findings;
        let variables = &variables[variables.partition_point(|variable| variable.scope < number)..];
        let variables = &variables[..variables.partition_point(|variable| variable.scope == number)];
        let open = (number > 0).then(|| self.open(&scopes[number], !variables.is_empty())).flatten();
        let is_inlined = open.is_some_and(|open| open.1.tag == Tag::InlinedCall);
        variables.iter().for_each(|variable| self.variable(variable, is_inlined));
        for &(_, node, edge) in
            labels[labels.partition_point(|label| label.0 < number)..].iter().take_while(|label| label.0 == number)
        {
            let (hole, mut shape) = (self.draft.hole(Hole::End), Shape::new(Tag::Label));
            View::of(self.module, node).inspect(|&view| self.describe(view, &mut shape));
            shape.add(Key::Start);
            self.draft.address(self.draft.format.address(edge));
            self.draft.revise(hole, Hole::Shape(shape));
        }
        open
    }

    fn open(&mut self, scope: &Scope, has_variables: bool) -> Option<Open> {
        let is_function = View::of(self.module, scope.node)?.kind() == NodeKind::Subprogram;
        let call = scope.inlined_at.filter(|_| is_function).and_then(|call| View::of(self.module, call));
        let mut shape = Shape::new(call.map(|_| Tag::InlinedCall).or(has_variables.then_some(Tag::Block))?);
        let (draft, findings) = (&mut self.draft, self.findings);
        let hole = draft.hole(Hole::End);
        if let Some(call) = call {
            self.inlined.push(scope.node);
            [Key::Origin, Key::CallFile, Key::CallLine, Key::CallColumn].into_iter().for_each(|key| shape.add(key));
            draft.hole(Hole::Entry(scope.node));
            draft.hole(Hole::File(call.node(FieldName::Scope).unwrap_or(call).field(FieldName::File).as_node()));
            draft.number(call.number(FieldName::Line));
            draft.number(call.number(FieldName::Column));
        }
        let format = draft.format;
        let range = |rows: &std::ops::Range<usize>| {
            Range::within(format, findings.edge_of(rows.start), findings.edge_of(rows.end))
        };
        if let [only] = &scope.rows[..] {
            let only = range(only);
            shape.add(Key::Start);
            draft.address(only.begin);
            shape.add(if only.length().is_some() { Key::Length } else { Key::End });
            match only.length() {
                Some(length) => draft.number(length),
                None => draft.address(only.end),
            }
        } else {
            shape.add(Key::Ranges);
            lists::draft(ListKind::Ranges, scope.rows.iter().map(|rows| (range(rows), None)), draft);
        }
        Some((hole, shape, draft.size()))
    }

    fn close(&mut self, (hole, mut shape, size): Open) {
        shape.has_children = self.draft.size() > size;
        self.draft.revise(hole, Hole::Shape(shape));
        if shape.has_children {
            self.draft.bytes(&[0]);
        }
    }

    /// The attributes that a variable or a label has from its node.
    fn describe(&mut self, view: View, shape: &mut Shape) {
        let draft = &mut self.draft;
        if let Some(name) = view.field(FieldName::Name).as_string().filter(|name| !name.is_empty()) {
            // No longer than an offset into the strings, and it needs no relocation.
            if name.as_bytes().len() < 4 {
                shape.add(Key::ShortName);
                name.as_bytes()
                    .iter()
                    .take_while(|&&byte| byte != 0)
                    .chain(&[0])
                    .for_each(|&byte| draft.bytes(&[byte]));
            } else {
                shape.add(Key::Name);
                draft.hole(Hole::Text(name));
            }
        }
        let (line, align) = (view.number(FieldName::Line), view.number(FieldName::Align) / 8);
        if line != 0 {
            shape.add(Key::File);
            draft.hole(Hole::File(view.field(FieldName::File).as_node()));
            shape.add(Key::Line);
            draft.number(line);
        }
        if view.number(FieldName::Flags) & flag::ARTIFICIAL != 0 {
            shape.add(Key::Artificial);
        }
        if align != 0 {
            shape.add(Key::Alignment);
            draft.number(align);
        }
        if let Some(ty) = view.node(FieldName::Type).filter(|&ty| tag_of(ty).is_some()) {
            shape.add(Key::Type);
            draft.hole(Hole::Entry(ty.id));
        }
    }

    fn variable(&mut self, variable: &Variable, has_origin: bool) {
        let Some(view) = View::of(self.module, variable.node) else { return };
        let mut shape = Shape::new(if variable.argument == 0 { Tag::Variable } else { Tag::Parameter });
        let hole = self.draft.hole(Hole::End);
        if has_origin {
            shape.add(Key::Origin);
            self.draft.hole(Hole::Entry(view.id));
        } else {
            self.describe(view, &mut shape);
            self.draft.hole(Hole::End);
        }
        let (format, draft) = (self.draft.format, &mut self.draft);
        match &variable.location {
            Location::Fixed(expression) => {
                shape.add(Key::Location);
                draft.expression(expression, true);
            }
            Location::Listed(list) if list.is_empty() => {}
            Location::Listed(list) => {
                shape.add(Key::Locations);
                let entries =
                    list.iter().map(|(begin, end, expression)| (Range::within(format, *begin, *end), Some(expression)));
                lists::draft(ListKind::Locations, entries, draft);
            }
        }
        let described = Hole::Variable { node: view.id, shape, may_share: variable.scope == 0 };
        draft.revise(hole, if has_origin { Hole::Shape(shape) } else { described });
    }

    fn call(&mut self, call: &CallSite) {
        let (draft, mut shape) = (&mut self.draft, Shape::new(Tag::Call));
        shape.add(Key::ReturnAddress);
        if call.is_tail {
            shape.add(Key::TailCall);
        }
        let Some(callee) = call.callee else {
            draft.hole(Hole::Shape(shape));
            return draft.address(draft.format.address(call.end));
        };
        shape.add(Key::Callee);
        shape.has_children = !call.arguments.is_empty();
        draft.hole(Hole::Call(callee, shape));
        draft.address(draft.format.address(call.end));
        draft.hole(Hole::Callee);
        let mut argument = Shape::new(Tag::Argument);
        argument.add(Key::Location);
        argument.add(Key::CallValue);
        for (register, value) in &call.arguments {
            draft.hole(Hole::Shape(argument));
            draft.expression(&Expression::default().with_register(*register), true);
            draft.expression(value, true);
        }
        draft.bytes(&[0][..shape.has_children.into()]);
        draft.hole(Hole::End);
    }
}
