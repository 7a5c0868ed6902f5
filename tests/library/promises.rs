//! Flags, poison, attachments and sameness.

use crate::*;
use pilaster::{Element, Flags, Ignore, Slot};

/// A module whose `@f` has these instructions.
fn with(instructions: &str) -> String {
    let head =
        "define void @f(i32 %x, float %y, ptr %p, i1 %c, <2 x i32> %v, { i32, i32 } %s) personality ptr @g !dbg !3";
    let nodes = r#"
        declare ptr @g(ptr)
        !20 = !{}
        !21 = !{i64 1, i64 9}
        !22 = !{i64 8}
        !23 = !{i64 -1, i64 9}
        !24 = !{!"branch_weights", i32 1, i32 2}
        !25 = !{!"branch_weights", !"expected", i32 1, i32 2}
        !26 = !{!"branch_weights", i32 1, i32 2, i32 3}
    "#;
    format!("{head} {{\n{instructions}\nret void\n}}{nodes}{}", debug_information())
}

fn kinds(editor: &Editor<'_>, inst: Inst) -> String {
    let mut kinds = editor.get(inst).unwrap().attachment_kinds();
    kinds.sort();
    kinds.join(" ")
}

const FAST: [Flags; 7] =
    [Flags::REASSOC, Flags::NNAN, Flags::NINF, Flags::NSZ, Flags::ARCP, Flags::CONTRACT, Flags::AFN];

#[test]
fn each_flag_goes_on_its_own_instructions_only() {
    let integers = [Flags::NUW, Flags::NSW, Flags::EXACT, Flags::NNEG, Flags::DISJOINT, Flags::SAMESIGN, Flags::NUSW];
    let groups: [(Flags, &[&str]); 9] = [
        (Flags::WRAP, &["add i32 %x, 1", "sub i32 %x, 1", "mul i32 %x, 1", "shl i32 %x, 1", "trunc i32 %x to i8"]),
        (Flags::EXACT, &["udiv i32 %x, 1", "sdiv i32 %x, 1", "lshr i32 %x, 1", "ashr i32 %x, 1"]),
        (Flags::NNEG, &["zext i32 %x to i64", "uitofp i32 %x to float"]),
        (Flags::DISJOINT, &["or i32 %x, 1"]),
        (Flags::SAMESIGN, &["icmp ult i32 %x, 1"]),
        (Flags::GEP, &["getelementptr i8, ptr %p, i32 %x"]),
        (Flags::FAST, &["fadd float %y, %y", "frem float %y, %y", "fneg float %y", "fcmp oeq float %y, %y"]),
        (Flags::FAST, &["fpext float %y to double", "fptrunc float %y to half", "select i1 %c, float %y, float %y"]),
        (Flags::NONE, &["xor i32 %x, 1", "sext i32 %x to i64", "select i1 %c, i32 %x, i32 1", "call ptr @g(ptr %p)"]),
    ];
    let calls = [(Flags::FAST, "call <2 x float> %p()"), (Flags::FAST, "call { float, float } %p()")];
    let all = groups.into_iter().flat_map(|(flags, texts)| texts.iter().map(move |&text| (flags, text)));
    for (allowed, text) in all.chain(calls) {
        edit(&with(text), |editor| {
            let [inst] = first(editor);
            assert_eq!(editor.get(inst)?.allowed_flags(), allowed, "{text}");
            for flag in integers.into_iter().chain(FAST) {
                if !allowed.contains(flag) {
                    fails(editor.add_flags(inst, flag), "cannot have the flag");
                    continue;
                }
                editor.set_flags(inst, flag)?;
                let is_poison = integers.contains(&flag) || [Flags::NNAN, Flags::NINF].contains(&flag);
                assert_eq!((editor.get(inst)?.flags(), editor.get(inst)?.has_poison_flags()), (flag, is_poison));
                editor.drop_poison_flags(inst)?;
                assert_eq!(editor.get(inst)?.flags(), flag.when(!is_poison));
            }
            Ok(())
        });
    }
}

#[test]
fn flags_are_added_removed_and_implied() {
    let source = "define void @f(float %y, ptr %p) { br label %b  b: %a = phi float [ %y, %0 ]  \
        %g = getelementptr i8, ptr %p, i32 1  %h = getelementptr inbounds nuw i8, ptr %p, i32 1  ret void }";
    let text = edit(source, |editor| {
        let [_, phi, plain, inbounds] = first(editor);
        FAST.into_iter().try_for_each(|flag| editor.add_flags(phi, flag))?;
        assert_eq!(editor.get(phi)?.flags(), Flags::FAST);
        editor.remove_flags(phi, Flags::FAST.without(Flags::NSZ | Flags::AFN))?;
        editor.add_flags(plain, Flags::INBOUNDS)?;
        editor.remove_flags(inbounds, Flags::NUSW)
    });
    for expected in ["phi nsz afn float", "%g = getelementptr inbounds i8", "%h = getelementptr nuw i8"] {
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn flags_are_copied_and_intersected_within_a_family() {
    let (nuw, nsw, none) = (Flags::NUW, Flags::NSW, Flags::NONE);
    // What the first has after a copy, a copy without wrap flags, and an intersection.
    for (pair, expected) in [
        ("add nuw i32 %x, 1  shl nsw i32 %x, 1", [nsw, nuw, none]),
        ("add nuw nsw i32 %x, 1  mul nsw i32 %x, 1", [nsw, nuw | nsw, nsw]),
        ("add nuw i32 %x, 1  xor i32 %x, 1", [nuw; 3]),
        ("add nuw i32 %x, 1  getelementptr i8, ptr %p, i32 1", [nuw; 3]),
        ("add nuw i32 %x, 1  trunc nsw i32 %x to i8", [nuw; 3]),
        ("trunc nuw i32 %x to i8  trunc nsw i32 %x to i8", [nsw, nsw, none]),
        ("udiv i32 %x, 1  ashr exact i32 %x, 1", [Flags::EXACT, Flags::EXACT, none]),
        (
            "fadd nnan nsz float %y, %y  fcmp nsz afn oeq float %y, %y",
            [Flags::NSZ | Flags::AFN, Flags::NSZ | Flags::AFN, Flags::NSZ],
        ),
        ("fadd nsz float %y, %y  select i1 %c, i32 %x, i32 1", [Flags::NSZ; 3]),
        (
            "getelementptr nuw i8, ptr %p, i32 1  getelementptr inbounds i8, ptr %p, i32 1",
            [Flags::GEP, Flags::GEP, none],
        ),
        ("load volatile i8, ptr %p  load i8, ptr %p", [Flags::VOLATILE; 3]),
    ] {
        edit(&with(pair), |editor| {
            let [own, other] = first(editor);
            let copies = [(); 3].map(|()| editor.duplicate(own).unwrap());
            editor.copy_flags(copies[0], other, true)?;
            editor.copy_flags(copies[1], other, false)?;
            editor.intersect_flags(copies[2], other)?;
            assert_eq!(copies.map(|copy| editor.get(copy).unwrap().flags()), expected, "{pair}");
            Ok(())
        });
    }
}

const LOAD: &str = "load ptr, ptr %p, !nonnull !20, !align !22, !noundef !20, !noalias !20, !annotation !20, !dbg !4\n";
const CALL: &str =
    "call noundef nonnull align 8 dereferenceable(8) ptr @g(ptr noundef nonnull dereferenceable_or_null(8) %p)\n";

fn attributes(editor: &Editor<'_>, call: Inst) -> [String; 2] {
    let names = ["align", "nonnull", "noundef", "dereferenceable", "dereferenceable_or_null"];
    let has = |slot, name: &&str| editor.get(call).unwrap().has_attribute(slot, name).unwrap();
    [Slot::Result, Slot::Parameter(0)]
        .map(|slot| Vec::from_iter(names.into_iter().filter(|name| has(slot, name))).join(" "))
}

#[test]
fn poison_metadata_is_found_and_dropped() {
    let source = with(&format!(
        "{LOAD}{CALL}load i64, ptr %p, !range !21\ncall range(i8 1, 2) i8 %p()\ncall nofpclass(nan) float %p()"
    ));
    edit(&source, |editor| {
        let all @ [load, call, ..] = first::<5>(editor);
        for inst in all {
            assert!(editor.get(inst)?.has_poison_metadata());
            editor.drop_poison_metadata(inst)?;
            assert!(!editor.get(inst)?.has_poison_metadata());
        }
        assert_eq!(kinds(editor, load), "annotation noalias noundef");
        assert_eq!(attributes(editor, call), ["noundef dereferenceable", "nonnull noundef dereferenceable_or_null"]);
        Ok(())
    });
}

#[test]
fn hoisting_keeps_only_what_is_at_worst_poison() {
    edit(&with(&format!("{LOAD}{CALL}")), |editor| {
        let [load, call] = first(editor);
        let copy = editor.duplicate(load)?;
        editor.make_hoistable(load)?;
        editor.make_hoistable(call)?;
        editor.make_hoistable_keeping(copy, &["noalias"])?;
        assert_eq!([kinds(editor, load), kinds(editor, copy)], ["align annotation nonnull", "noalias"]);
        assert_eq!(attributes(editor, call), ["align nonnull", "nonnull"]);
        assert!(editor.get(load)?.location().is_some() && editor.get(copy)?.location().is_some());
        Ok(())
    });
}

#[test]
fn attachments_are_copied_whole_or_by_kind() {
    edit(&with(&format!("{LOAD}load ptr, ptr %p, !align !21, !mine !20")), |editor| {
        let [from, to] = first(editor);
        for (listed, expected, has_location) in [
            (Some(&["align", "nonnull"][..]), "align mine nonnull", false),
            (Some(&["dbg"]), "align mine", true),
            (None, "align annotation mine noalias nonnull noundef", true),
        ] {
            let copy = editor.duplicate(to)?;
            editor.copy_attachments(copy, from, listed)?;
            assert_eq!((&*kinds(editor, copy), editor.get(copy)?.location().is_some()), (expected, has_location));
            let source = if listed == Some(&["dbg"]) { to } else { from };
            assert_eq!(editor.get(copy)?.attachment("align"), editor.get(source)?.attachment("align"));
        }
        let inner = editor.metadata(&[])?;
        let elements = [Element::Null, Element::Text(b"text"), Element::Int(Type::I8, -3), Element::Node(inner)];
        editor.set_attachment(to, "mine", Some(editor.metadata(&elements)?))?;
        editor.set_attachment(to, "align", None)?;
        assert_eq!(kinds(editor, to), "mine");
        assert_eq!(editor.elements(editor.get(to)?.attachment("mine").unwrap())?, elements);
        Ok(())
    });
}

#[test]
fn a_rebuilt_load_gets_what_still_holds() {
    let [ranged, wrapping] = [21, 23].map(|node| format!("load i64, ptr %p, !range !{node}, !mine !20"));
    for (old, ty, expected) in [
        (LOAD, Type::PTR, "align noalias nonnull noundef"),
        (LOAD, Type::I64, "noalias noundef range"),
        (LOAD, Type::F64, "noalias noundef"),
        (&ranged, Type::I64, "range"),
        (&ranged, Type::PTR, "nonnull"),
        (&ranged, Type::F64, ""),
        (&wrapping, Type::PTR, ""),
    ] {
        edit(&with(old), |editor| {
            let ([from], to) = (first(editor), editor.create_detached(|editor| editor.load(ty, editor.argument(2)?))?);
            editor.copy_load_attachments(to, from)?;
            assert_eq!(
                (&*kinds(editor, to), editor.get(to)?.location()),
                (expected, editor.get(from)?.location()),
                "{old}"
            );
            if let Some(range) = editor.get(to)?.attachment("range").filter(|_| old == LOAD) {
                assert_eq!(editor.elements(range)?, [1, 0].map(|bound| Element::Int(Type::I64, bound)));
            }
            Ok(())
        });
    }
}

#[test]
fn only_two_weights_are_swapped_and_not_with_the_arms() {
    for (node, expected) in [(24, &[2, 1][..]), (25, &[2, 1]), (26, &[1, 2, 3])] {
        edit(&with(&format!("select i1 %c, i32 %x, i32 1, !prof !{node}")), |editor| {
            let [select] = first(editor);
            let (before, operands) =
                (editor.get(select)?.attachment("prof"), Vec::from_iter(editor.get(select)?.operands()));
            editor.swap_operands(select, 1, 2)?;
            assert!(editor.get(select)?.operands().eq([0, 2, 1].map(|index| operands[index])));
            assert_eq!(editor.get(select)?.attachment("prof"), before);
            editor.swap_branch_weights(select)?;
            let elements = editor.elements(editor.get(select)?.attachment("prof").unwrap())?;
            assert!(
                elements.ends_with(&Vec::from_iter(expected.iter().map(|&weight| Element::Int(Type::I32, weight))))
            );
            assert_eq!(elements.len(), editor.elements(before.unwrap())?.len());
            Ok(())
        });
    }
}

/// How many of the four grades two instructions reach: state, operation, when defined, identical.
fn grade(pair: &str, ignore: Ignore) -> usize {
    let mut grades = [false; 4];
    edit(&with(pair), |editor| {
        let [a, b] = first(editor);
        let loose = [editor.has_same_state(a, b, ignore)?, editor.is_same_operation(a, b, ignore)?];
        grades = [loose[0], loose[1], editor.is_identical_when_defined(a, b)?, editor.is_identical(a, b)?];
        Ok(())
    });
    assert!(grades.is_sorted_by(|weaker, stronger| weaker >= stronger), "{pair}");
    grades.into_iter().filter(|&holds| holds).count()
}

#[test]
fn every_part_of_the_state_counts() {
    for (text, old, new) in [
        ("alloca i8, align 4", "i8", "i16"),
        ("alloca i8, align 4", "4", "8"),
        ("load i8, ptr %p, align 4", "4", "8"),
        ("store i8 0, ptr %p", "store", "store volatile"),
        ("fence acquire", "acquire", "release"),
        ("fence acquire", "fence", "fence syncscope(\"singlethread\")"),
        ("cmpxchg ptr %p, i8 0, i8 1 seq_cst acquire", "acquire", "monotonic"),
        ("cmpxchg ptr %p, i8 0, i8 1 seq_cst acquire", "cmpxchg", "cmpxchg weak"),
        ("atomicrmw add ptr %p, i8 1 seq_cst", "add", "sub"),
        ("icmp eq i32 %x, 1", "eq", "ne"),
        ("call void %p()", "call", "tail call"),
        ("call void %p()", "call", "call fastcc"),
        ("call void %p()", "()", "() nounwind"),
        ("call void %p() [ \"a\"(i8 0) ]", "\"a\"", "\"b\""),
        ("extractvalue { i32, i32 } %s, 0", ", 0", ", 1"),
        ("shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> <i32 0, i32 1>", "1>", "2>"),
        ("getelementptr i8, ptr %p, i32 1", "i8", "i16"),
        ("add i32 %x, 1", "add", "sub"),
    ] {
        assert_eq!(grade(&format!("{text}\n{text}, !mine !20, !dbg !4"), Ignore::NONE), 4, "{text}");
        let pair = format!("{text}\n{}", text.replace(old, new));
        assert_eq!(
            [Ignore::NONE, Ignore::ALIGNMENT].map(|ignore| grade(&pair, ignore)),
            [0, if old == "4" { 2 } else { 0 }],
            "{pair}"
        );
    }
}

#[test]
fn the_grades_of_sameness() {
    assert_eq!(grade("add i32 %x, 1  add nsw i32 %x, 1", Ignore::NONE), 3);
    assert_eq!(grade("add i32 %x, 1  add i32 1, %x", Ignore::NONE), 2);
    assert_eq!(grade("zext i32 %x to i40  zext i32 %x to i64", Ignore::NONE), 1);
    assert_eq!(grade("zext i32 %x to i64  zext i1 %c to i64", Ignore::LANES), 1);
    assert_eq!(
        [Ignore::NONE, Ignore::LANES].map(|ignore| grade("add i32 %x, 1  add <2 x i32> %v, %v", ignore)),
        [1, 2]
    );
    let phis = "define void @f(i1 %c) { e: br i1 %c, label %a, label %b  a: br label %b  \
        b: %p = phi i8 [ 0, %e ], [ 1, %a ]  %q = phi i8 [ 0, %a ], [ 1, %e ]  ret void }";
    edit(phis, |editor| {
        let [_, _, p, q] = first(editor);
        assert!(editor.is_same_operation(p, q, Ignore::NONE)? && !editor.is_identical_when_defined(p, q)?);
        Ok(())
    });
}
