//! The tools for rewriting: replacement, names, maps, bundles, edges and SSA repair.

use crate::*;
use pilaster::{Emit, Opcode, Pipeline, Position};

const DIAMOND: &str = "
    define i64 @f(i64 %x) {
    entry:
      %v = add i64 %x, 1
      %odd = trunc i64 %x to i1
      br i1 %odd, label %side, label %join
    side:
      %early = mul i64 %v, 3
      %late = mul i64 %v, 5
      br label %join
    join:
      %phi = phi i64 [ %v, %entry ], [ %late, %side ]
      %sum = add i64 %phi, %v
      ret i64 %sum
    }";

#[test]
fn uses_outside_a_block_are_replaced_with_their_records() {
    let function = "
        define i32 @f(i32 %x, i32 %y) !dbg !3 {
          #dbg_value(i32 %x, !10, !DIExpression(), !4)
          %inside = add i32 %x, 1
          br label %next
        next:
          #dbg_value(i32 %x, !11, !DIExpression(), !4)
          ret i32 %x
        }\n";
    edit(&(String::from(function) + &debug_information()), |editor| {
        let ([inside, _, ret], [x, y]) = (first(editor), [0, 1].map(|index| editor.argument(index).unwrap()));
        editor.replace_uses_outside(x, y, editor.entry())?;
        for (inst, value) in [(inside, x), (ret, y)] {
            let view = editor.get(inst)?;
            assert_eq!((view.operand(0), &*view.debug_records()[0].values), (Some(value), &[Some(value)][..]));
        }
        Ok(())
    });
}

#[test]
fn a_copy_is_remapped_and_takes_over() {
    let text = edit(DIAMOND, |editor| {
        let [v, _, _, early, late] = first(editor);
        let (copy, [v, early, old]) = (editor.duplicate(late)?, [v, early, late].map(|inst| result(editor, inst)));
        let (new, tracker) = (result(editor, copy), editor.track(old)?);
        editor.remap_operands(copy, |value| (value == v).then_some(early))?;
        editor.insert(copy, Position::After(late))?;
        editor.take_name(new, old)?;
        editor.set_name(early, "renamed")?;
        editor.replace_all_uses(old, new)?;
        assert_eq!((editor.name(old)?, editor.tracked(tracker)?), (None, Some(new)));
        let lost = editor.track(old)?;
        editor.erase(late)?;
        assert_eq!((editor.tracked(tracker)?, editor.tracked(lost)?), (Some(new), None));
        Ok(())
    });
    assert!(body_of(&text).contains("%renamed = mul i64 %v, 3; %late = mul i64 %renamed, 5; br label %join"), "{text}");
}

#[test]
fn a_call_is_rebuilt_with_other_bundles() {
    let source =
        r#"define void @f(i8 %x) { tail call fastcc void @f(i8 signext %x) [ "old"(i8 1) ], !mine !{} ret void }"#;
    let text = edit(source, |editor| {
        let ([call], x) = (first(editor), editor.argument(0)?);
        let new = editor.duplicate_with_bundles(call, &[("a", &[x, x]), ("b", &[])])?;
        let position = editor.erase(call)?;
        editor.insert(new, position)
    });
    let expected = r#"tail call fastcc void @f(i8 signext %x) [ "a"(i8 %x, i8 %x), "b"() ], !mine !0; ret void"#;
    assert_eq!(body_of(&text), expected);
}

#[test]
fn ssa_is_repaired_after_a_second_definition() {
    let text = edit(DIAMOND, |editor| {
        let [v, _, _, early] = first(editor);
        let (x, hundred) = (editor.argument(0)?, editor.int(Type::I64, 100)?);
        let other = editor.set_position(Position::After(early))?.binary(Opcode::Add, x, hundred)?;
        editor.repair_ssa(result(editor, v), &[other])
    });
    assert!(text.contains("%early = mul i64 %v, 3"), "{text}");
    let code = load(Module::parse(text).unwrap(), Level::O0).unwrap();
    assert_eq!([2, 1].map(|x| call(&code, x)), [3 + 3, 101 * 5 + 101]);
}

#[test]
fn an_edge_gets_a_block_of_its_own() {
    let text = edit(DIAMOND, |editor| {
        let ([v, _, branch, _, _, _, phi, sum], entry, join) = (first(editor), editor.entry(), editor.blocks()[2]);
        let middle = editor.add_block();
        editor.set_successor(branch, 1, middle)?;
        let old = editor.remove_incoming(phi, entry)?;
        assert_eq!(old, result(editor, v));
        let slot = editor.set_position(Position::End(middle))?.stack_slot(Type::I64)?;
        editor.store(old, slot)?;
        let loaded = editor.load(Type::I64, slot)?;
        let squared = editor.binary(Opcode::Mul, loaded, loaded)?;
        editor.jump(join)?;
        editor.add_incoming(phi, squared, middle)?;
        assert_eq!(editor.get(editor.definition(slot)?.unwrap())?.block(), Some(entry));
        editor.split_block(sum).map(drop)
    });
    let code = load(Module::parse(text).unwrap(), Level::O0).unwrap();
    assert_eq!([2, 1].map(|x| call(&code, x)), [9 + 3, 10 + 2]);
}

#[test]
fn a_pipeline_runs_its_steps_in_order_and_the_last_word_is_kept() {
    let source = "define i64 @f(i64 %x) { %s = alloca i64  store i64 %x, ptr %s  %l = load i64, ptr %s  ret i64 %l }";
    let (mut module, mut options, counts) =
        (Module::parse(source).unwrap(), CompileOptions::at(Level::O2), std::cell::RefCell::new(Vec::new()));
    let count = |editor: &mut Editor<'_>| {
        counts.borrow_mut().push(editor.instructions().len());
        editor.unary(Opcode::Freeze, editor.argument(0)?).map(drop)
    };
    let pipeline = Pipeline::new().custom("first", count).pass("sroa").custom("second", count);
    pipeline.level(Level::O2).custom("third", count).run(&mut module, &options).unwrap();
    assert_eq!(counts.take(), [4, 2, 1]);
    (options.skip_optimizer, options.emit) = (true, Emit::LlvmIr);
    assert!(String::from_utf8(module.compile(&options).unwrap()).unwrap().contains("freeze"));
}
