//! The metadata attached to instructions.

use rustc_hash::FxHashSet;

use super::{Check, tbaa};
use crate::{Align, ApInt, Attachment, Body, Constant, Constants, Field, Inst, Metadata, Module, NodeId, NodeKind};
use crate::{Op, Symbol, Type};

pub(super) struct AttachmentChecker<'m> {
    module: &'m Module,
    /// Nodes that are valid for their kind of attachment, on whichever instruction.
    valid: FxHashSet<(Symbol, NodeId)>,
}

impl<'m> AttachmentChecker<'m> {
    pub(super) fn new(module: &'m Module) -> Self {
        Self { module, valid: FxHashSet::default() }
    }

    pub(super) fn check(&mut self, body: &Body, inst: Inst, Attachment { kind, node }: Attachment) -> Check {
        let (op, ty) = (body[inst].op, body[inst].ty);
        let (is_load, is_call) = (matches!(op, Op::Load(_)), op.call_site().is_some());
        let touches_memory = op.access().is_some() || is_call;
        let applies = match kind.as_bytes() {
            b"tbaa" => touches_memory || op == Op::VaArg,
            b"fpmath" => ty.scalar().is_float(),
            b"range" => is_load || is_call,
            b"noalias.addrspace" => touches_memory,
            b"invariant.group" => is_load || matches!(op, Op::Store(_)),
            b"nonnull" | b"align" => is_load && ty.is_pointer(),
            b"dereferenceable" | b"dereferenceable_or_null" => {
                (is_load || op == Op::Cast(crate::CastOp::IntToPtr)) && ty.is_pointer()
            }
            b"nofree" => op == Op::Cast(crate::CastOp::IntToPtr) && ty.is_pointer(),
            b"captures" => matches!(op, Op::Store(_)) && body.type_of(body.operand(inst, 0)).is_pointer(),
            b"memprof" | b"callsite" | b"callee_type" | b"alloc_token" => is_call,
            b"mmra" => touches_memory || matches!(op, Op::Fence { .. }),
            b"DIAssignID" => is_call || matches!(op, Op::Alloca(_) | Op::Store(_)),
            _ => true,
        };
        ensure!(applies, "!{kind} does not apply to this {}", op.name());
        let Some(content) = self.module.metadata.get(node) else { return Ok(()) };
        match kind.as_bytes() {
            b"range" => check_ranges(&self.module.constants, &content.fields, ty.scalar(), false),
            b"prof" => self.check_profile(body, inst, &content.fields),
            _ if !self.valid.insert((kind, node)) => Ok(()),
            _ => self.check_content(kind, node).inspect_err(|_| self.valid.clear()),
        }
    }

    fn number(&self, field: Field) -> Option<u64> {
        self.module.constants.as_u64(field.as_constant()?)
    }

    /// Whether a field is a node whose fields pass a test.
    fn is_node(&self, field: Field, test: impl Fn(&[Field]) -> bool) -> bool {
        field.as_node().is_some_and(|node| self.module.metadata.get(node).is_none_or(|node| test(&node.fields)))
    }

    fn check_content(&self, kind: Symbol, node: NodeId) -> Check {
        let (metadata, constants) = (&self.module.metadata, &*self.module.constants);
        let fields = metadata.fields(node);
        let is_i64 = |field: Field| {
            self.number(field).is_some() && field.as_constant().map(|value| constants.type_of(value)) == Some(Type::I64)
        };
        let are_strings = |fields: &[Field]| fields.iter().all(|field| field.as_string().is_some());
        let is_stack =
            |fields: &[Field]| !fields.is_empty() && fields.iter().all(|&frame| self.number(frame).is_some());
        let fits = match (kind.as_bytes(), fields) {
            (b"tbaa", _) => return tbaa::check_tag(self.module, node),
            (b"alias.scope" | b"noalias", _) => return check_scopes(metadata, node),
            (b"noalias.addrspace", _) => return check_ranges(constants, fields, Type::I32, false),
            (b"nonnull" | b"nofree", _) => fields.is_empty(),
            (b"align", &[bytes]) => is_i64(bytes) && self.number(bytes).and_then(Align::new).is_some(),
            (b"dereferenceable" | b"dereferenceable_or_null", &[bytes]) => is_i64(bytes),
            (b"fpmath", &[Field::Constant(accuracy)]) => match constants.pooled(accuracy) {
                Some(&Constant::Float { ty: Type::FLOAT, bits }) => {
                    (1..f32::INFINITY.to_bits()).contains(&(bits as u32))
                }
                _ => false,
            },
            (b"alloc_token", &[name, has_pointer]) => are_strings(&[name]) && self.number(has_pointer).is_some(),
            (b"align" | b"dereferenceable" | b"dereferenceable_or_null" | b"fpmath" | b"alloc_token", _) => false,
            (b"annotation", _) => {
                !fields.is_empty() && fields.iter().all(|&note| are_strings(&[note]) || self.is_node(note, are_strings))
            }
            (b"captures", _) => {
                let is_part = |part: Symbol| {
                    matches!(part.as_bytes(), b"address" | b"address_is_null" | b"provenance" | b"read_provenance")
                };
                !fields.is_empty() && fields.iter().all(|field| field.as_string().is_some_and(is_part))
            }
            (b"callsite", _) => is_stack(fields),
            (b"memprof", _) => {
                let is_context = |fields: &[Field]| matches!(fields, &[stack, Field::String(_), ..] if self.is_node(stack, is_stack));
                !fields.is_empty() && fields.iter().all(|&context| self.is_node(context, is_context))
            }
            (b"mmra", _) => {
                let is_tag = |fields: &[Field]| fields.len() == 2 && are_strings(fields);
                is_tag(fields) || fields.iter().all(|&tag| self.is_node(tag, is_tag))
            }
            (b"llvm.access.group", _) => fields.iter().all(|&group| self.is_node(group, <[Field]>::is_empty)),
            (b"DIAssignID", _) => metadata.get(node).is_some_and(|node| node.kind == NodeKind::AssignId),
            _ => true,
        };
        ensure!(fits, "this !{kind} is malformed");
        Ok(())
    }

    fn check_profile(&self, body: &Body, inst: Inst, fields: &[Field]) -> Check {
        let [Field::String(name), values @ ..] = fields else { bail!("!prof must start with a name") };
        let (op, targets) =
            (body[inst].op, body.operands(inst).iter().filter(|value| value.as_block().is_some()).count());
        let weights = match op {
            Op::Select => Some(2..=2),
            Op::Call(_) => Some(1..=1),
            Op::Invoke(_) => Some(1..=2),
            Op::Br | Op::CondBr | Op::Switch | Op::IndirectBr | Op::CallBr(_) => Some(targets..=targets),
            _ => None,
        };
        let are_numbers = |values: &[Field]| {
            values
                .iter()
                .all(|value| value.as_constant().is_some_and(|value| body.constants().as_apint(value).is_some()))
        };
        let fits = match (name.as_bytes(), values) {
            (b"branch_weights", [Field::String(_), values @ ..] | values) => {
                weights.is_some_and(|weights| weights.contains(&values.len())) && are_numbers(values)
            }
            (b"unknown", [Field::String(origin)]) => weights.is_some() && !origin.is_empty(),
            (b"VP", &[kind, ..]) => {
                let suits = |kind| kind == 2 || kind < 2 && op.call_site().is_some();
                self.number(kind).is_some_and(suits) && values.len().is_multiple_of(2)
            }
            _ => false,
        };
        ensure!(fits, "this !prof \"{name}\" does not fit its {}", op.name());
        Ok(())
    }
}

/// Checks a list of alias scopes.
pub(super) fn check_scopes(metadata: &Metadata, list: NodeId) -> Check {
    let is_identity = |node, first: Field| first == Field::Node(node) || first.as_string().is_some();
    for field in metadata.fields(list) {
        let &Field::Node(scope) = field else { bail!("a list of alias scopes must hold nodes") };
        let domain = match metadata.get(scope).map(|scope| &scope.fields[..]) {
            Some(&[first, Field::Node(domain)] | &[first, Field::Node(domain), Field::String(_)])
                if is_identity(scope, first) =>
            {
                domain
            }
            Some(_) => bail!("an alias scope must have an identity, a domain and at most a name"),
            None => continue,
        };
        let fits = match metadata.get(domain).map(|domain| &domain.fields[..]) {
            Some(&[first] | &[first, Field::String(_)]) => is_identity(domain, first),
            fields => fields.is_none(),
        };
        ensure!(fits, "an alias domain must have an identity and at most a name");
    }
    Ok(())
}

/// Checks pairs of bounds, each of which is a range that may wrap around.
pub(super) fn check_ranges(constants: &Constants, fields: &[Field], ty: Type, may_be_full: bool) -> Check {
    let bound =
        |field: &Field| constants.as_apint(field.as_constant()?).filter(|bound| Some(bound.bits()) == ty.int_bits());
    let Some(bounds) = fields.iter().map(bound).collect::<Option<Vec<ApInt>>>() else {
        bail!("the bounds of a range must be {ty} numbers")
    };
    let (ranges, rest) = bounds.as_chunks::<2>();
    ensure!(!ranges.is_empty() && rest.is_empty(), "ranges need pairs of bounds");
    ensure!(
        ranges.iter().all(|[low, high]| low != high || may_be_full && low.is_all_ones()),
        "a range is empty or full"
    );
    // With its end included, so that ranges which only touch count too.
    let holds = |[low, high]: &[ApInt; 2], value: &ApInt| value.sub(low).cmp_unsigned(&high.sub(low)).is_le();
    let are_apart = |first: &[ApInt; 2], second: &[ApInt; 2]| !holds(first, &second[0]) && !holds(second, &first[0]);
    for pair in ranges.windows(2) {
        ensure!(pair[0][0].cmp_signed(&pair[1][0]).is_lt(), "ranges must be in ascending order");
        ensure!(are_apart(&pair[0], &pair[1]) && are_apart(&ranges[0], &pair[1]), "ranges overlap or touch");
    }
    Ok(())
}
