//! An `invoke` whose landing pad only passes the exception on is a `call`.

use super::Shaper;
use crate::edges::{incoming, is_wide};
use pilaster_ir::*;

/// Rows followed from the pad to its `resume`.
const MAX_ROWS: usize = 32;

/// What a value holds of the exception.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Field(u32),
    /// An aggregate, with a bit for each of the two fields that is in its place.
    Whole(u8),
}

const COMPLETE: Part = Part::Whole(0b11);

impl Shaper<'_, '_, '_> {
    pub(super) fn drop_idle_cleanup(&mut self, invoke: Inst) -> bool {
        let (block, [normal, pad]) =
            (self.editor.block_of(invoke), [0, 1].map(|edge| self.editor.targets(invoke)[edge]));
        if self.only_resumes(block, pad).is_none() {
            return false;
        }
        let editor = &mut self.editor;
        let operation = Operation { opcode: Opcode::Call, ..editor.operation(invoke) };
        let operands = SmallVec::<[Value; 8]>::from_slice(editor.operands(invoke));
        editor.remove_incoming(pad, block);
        let call = editor.rewrite(invoke, operation, &operands, &[]);
        editor.after(call).br(normal);
        self.blocks[pad].entries -= 1;
        self.may_have_orphans = true;
        true
    }

    fn only_resumes(&self, mut source: Block, pad: Block) -> Option<()> {
        let (editor, mut parts) = (&self.editor, SmallVec::<[(Value, Part); 8]>::new());
        let mut inst = editor.first(pad).filter(|_| !is_wide(editor, pad))?;
        for _ in 0..MAX_ROWS {
            let part_of = |value| parts.iter().find(|known| known.0 == value).map(|known| known.1);
            let field = |path| if let [index @ 0..2] = *self.module.indices(path) { Some(index) } else { None };
            let part = match editor.view(inst) {
                View::Resume(exception) => return (part_of(exception)? == COMPLETE).then_some(()),
                View::Br(next) if !is_wide(editor, next) && !self.blocks[next].is_header => {
                    (source, inst) = (editor.block_of(inst), editor.first(next)?);
                    continue;
                }
                View::LandingPad { cleanup: true, clauses: [] } => {
                    (self.module.types.element_count(editor.result_type(inst)) == Some(2)).then_some(COMPLETE)
                }
                View::Phi { .. } => part_of(incoming(editor, inst, source)?),
                View::ExtractValue { aggregate, path } => {
                    field(path).filter(|_| part_of(aggregate) == Some(COMPLETE)).map(Part::Field)
                }
                View::InsertValue { aggregate, element, path } => {
                    let index = field(path).filter(|&index| part_of(element) == Some(Part::Field(index)))?;
                    let present = if let Some(Part::Whole(present)) = part_of(aggregate) { present } else { 0 };
                    Some(Part::Whole(present | 1 << index))
                }
                View::Call(_) if editor.is_lifetime_marker(inst) => None,
                _ => return None,
            };
            parts.extend(editor.dest(inst).zip(part));
            inst = editor.next(inst)?;
        }
        None
    }
}
