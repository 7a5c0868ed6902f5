//! What each instruction says of itself. The fixtures list the answers behind `;=`.

use crate::*;
use pilaster::{Access, FloatPredicate, Instruction, IntPredicate, Opcode, Ordering, Position};

/// Each instruction of `@f` that has a note must have exactly the properties that it lists.
fn check(source: &str, describe: impl Fn(&Editor<'_>, Instruction<'_>) -> Vec<String>) {
    let lines = source.lines().filter(|line| line.starts_with("  ") && !line.trim().is_empty());
    edit(source, |editor| {
        assert_eq!(lines.clone().count(), editor.instructions().len());
        for (line, inst) in lines.zip(editor.instructions()) {
            let (text, expected) = line.split_once(";=").unwrap_or((line, ""));
            assert_eq!(describe(editor, editor.get(inst)?).join(" "), expected.trim(), "{text}");
        }
        Ok(())
    });
}

fn words<const N: usize>(properties: [(&str, bool); N]) -> Vec<String> {
    properties.into_iter().filter(|(_, holds)| *holds).map(|(word, _)| word.into()).collect()
}

#[test]
fn effects() {
    check(include_str!("effects.ll"), |_, view| {
        words([
            ("reads", view.may_read()),
            ("writes", view.may_write()),
            ("throws", view.may_throw(false)),
            ("searches", view.may_throw(true) && !view.may_throw(false)),
            ("stalls", !view.will_return()),
            ("effects", view.has_side_effects()),
            ("stays", !view.is_safe_to_remove()),
            ("atomic", view.is_atomic()),
            ("atomic-load", view.has_atomic_load()),
            ("atomic-store", view.has_atomic_store()),
            ("volatile", view.is_volatile()),
        ])
    });
}

#[test]
fn accessed_types_markers_and_laws() {
    check(include_str!("kinds.ll"), |editor, view| {
        let mut words = words([
            ("lifetime", view.is_lifetime_marker()),
            ("group", view.is_invariant_group_marker()),
            ("probe", view.is_pseudo_probe()),
            ("associative", view.is_associative()),
            ("commutative", view.is_commutative()),
            ("volatile", view.is_volatile()),
        ]);
        words.extend(view.accessed_type().map(|ty| editor.types().name(ty).unwrap()));
        words
    });
}

#[test]
fn the_first_place_for_a_result() {
    check(include_str!("results.ll"), |editor, view| {
        Vec::from_iter(view.first_use_position().map(|position| match position {
            Position::After(inst) => format!("after %{}", editor.name(result(editor, inst)).unwrap().unwrap()),
            Position::Start(block) => {
                format!("starts block {}", editor.blocks().iter().position(|&own| own == block).unwrap())
            }
            other => panic!("{other:?}"),
        }))
    });
}

#[test]
fn a_duplicate_of_any_instruction_is_identical_and_each_has_its_mnemonic() {
    for source in [include_str!("effects.ll"), include_str!("kinds.ll"), include_str!("results.ll")] {
        edit(source, |editor| {
            for (inst, line) in
                editor.instructions().into_iter().zip(source.lines().filter(|line| line.starts_with("  ")))
            {
                let copy = editor.duplicate(inst)?;
                let view = editor.get(copy)?;
                assert!(editor.is_identical(inst, copy)? && view.block().is_none(), "{line}");
                assert!(line.split_whitespace().take(3).any(|word| word == view.opcode().name()), "{line}");
                assert!(
                    view.result().is_none_or(
                        |value| editor.use_count(value).unwrap() == 0 && editor.name(value).unwrap().is_none()
                    )
                );
            }
            Ok(())
        });
    }
}

#[test]
fn every_edge_of_every_terminator_is_read_and_written() {
    let mut counts = Vec::new();
    edit(include_str!("results.ll"), |editor| {
        let (spare, entry) = (editor.add_block(), editor.entry());
        for inst in editor.instructions() {
            let old = Vec::from_iter(editor.get(inst)?.successors());
            let opcode = editor.get(inst)?.opcode();
            counts.extend(opcode.is_terminator().then(|| format!("{} {}", opcode.name(), old.len())));
            for (index, &block) in old.iter().enumerate() {
                editor.replace_successor(inst, block, spare)?;
                assert!(editor.get(inst)?.successors().eq(old.iter().map(|&own| if own == block {
                    spare
                } else {
                    own
                })));
                editor.set_successor(inst, index, entry)?;
                assert_eq!(editor.get(inst)?.successors().nth(index), Some(entry));
                old.iter().enumerate().try_for_each(|(index, &block)| editor.set_successor(inst, index, block))?;
            }
        }
        Ok(())
    });
    let expected = "invoke 2, invoke 2, callbr 2, switch 3, indirectbr 2, br 2, br 1, ret 0, resume 0, catchswitch 2, \
        catchret 1, cleanupret 0, unreachable 0";
    assert_eq!(counts.join(", "), expected);
}

#[test]
fn uses_and_neighbours() {
    let source = "
        define i32 @f(i32 %x, i1 %c) {
        entry:
          %twice = add i32 %x, %x
          call void @llvm.pseudoprobe(i64 1, i64 1, i32 0, i64 -1)
          %local = mul i32 %twice, %twice
          %far = sub i32 %local, %x
          br label %next
        next:
          %phi = phi i32 [ %local, %entry ]
          ret i32 %far
        }
        declare void @llvm.pseudoprobe(i64, i64, i32, i64)";
    edit(source, |editor| {
        let [twice, probe, local, far, _, phi] = first(editor);
        assert_eq!(
            [twice, local, far].map(|inst| editor.get(inst).unwrap().is_only_user_of_an_operand()),
            [false, true, false]
        );
        let outside = [local, far].map(|inst| editor.is_used_outside(result(editor, inst), editor.entry()).unwrap());
        assert_eq!(outside, [false, true]);
        assert!(editor.get(phi)?.incoming().eq([(result(editor, local), editor.entry())]));
        let (above, below) = (editor.get(twice)?, editor.get(local)?);
        assert_eq!(
            [above.next(), below.previous(), above.next_real(), below.previous_real()],
            [probe, probe, local, twice].map(Some)
        );
        assert_eq!([above.previous_real(), editor.get(phi)?.previous()], [None; 2]);
        Ok(())
    });
}

#[test]
fn details() {
    let source = r#"
        define void @f(ptr %p, i32 %x) {
          %slot = alloca i16
          %load = load atomic i32, ptr %p acquire, align 8
          %less = icmp ult i32 %x, %load
          %same = fcmp oeq float 1.0, 2.0
          %quotient = udiv i32 %x, %load
          call void @f(ptr %p, i32 %x) [ "tag"(i32 %load) ]
          call void @llvm.trap()
          ret void
        }
        declare void @llvm.trap()"#;
    edit(source, |editor| {
        let [slot, load, less, same, quotient, call, trap] = first(editor).map(|inst| editor.get(inst).unwrap());
        let mut access = Access::atomic(Ordering::Acquire);
        access.align = Some(8);
        assert_eq!(
            (slot.element_type(), slot.ty(), slot.access(), load.access()),
            (Some(Type::I16), Type::PTR, None, Some(access))
        );
        assert_eq!((less.int_predicate(), less.float_predicate()), (Some(IntPredicate::Ult), None));
        assert_eq!((same.opcode(), same.float_predicate()), (Opcode::FCmp, Some(FloatPredicate::Oeq)));
        assert_eq!(
            [less, quotient, load].map(|view| (view.is_speculatable(), view.is_dead_if_unused())),
            [(true, true), (false, true), (false, false)]
        );
        assert_eq!(
            (call.callee(), call.intrinsic(), trap.callee(), trap.intrinsic()),
            (Some(editor.function()), None, None, Some("trap"))
        );
        assert!(call.arguments().eq([editor.argument(0)?, editor.argument(1)?]));
        assert_eq!(call.bundles(), [("tag".into(), Vec::from_iter(load.result()))]);
        assert_eq!(editor.as_global(call.operand(3).unwrap())?, Some(editor.function()));
        Ok(())
    });
}
