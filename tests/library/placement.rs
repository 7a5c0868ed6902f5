//! Making, placing and erasing instructions, and what that does to debug records. `model` tries them in bulk.

use crate::*;
use pilaster::{Opcode, Pipeline, Position};

fn source() -> String {
    let function = "
        define i32 @f(i32 %x) !dbg !3 {
        entry:
          br label %next
        next:
          #dbg_value(i32 %x, !10, !DIExpression(), !4)
          %one = add i32 %x, 1, !dbg !4
          #dbg_value(i32 %one, !11, !DIExpression(), !4)
          %two = add i32 %x, 2
          #dbg_value(i32 %two, !12, !DIExpression(), !4)
          ret i32 %x
        }\n";
    String::from(function) + &debug_information()
}

/// The second block: each instruction's name or opcode, and each record's variable in brackets.
fn outline(editor: &Editor<'_>) -> String {
    let words = editor.instructions_in(editor.blocks()[1]).unwrap().into_iter().flat_map(|inst| {
        let view = editor.get(inst).unwrap();
        let name = view.result().and_then(|value| editor.name(value).unwrap()).unwrap_or(view.opcode().name().into());
        view.debug_records().into_iter().map(|record| format!("[{}]", record.name)).chain([name])
    });
    Vec::from_iter(words).join(" ")
}

/// The outline after `work` must be `expected`, both at once and in the next edit.
#[track_caller]
fn leaves(expected: &str, work: impl FnOnce(&mut Editor<'_>, [Inst; 3]) -> Result<()>) {
    let mut module = Module::parse(source()).unwrap();
    let (function, [_, one, two, ret]) = (module.global("f").unwrap(), [0, 1, 2, 3]);
    let during = module.edit(function, |editor| {
        work(editor, [one, two, ret].map(|index| editor.instructions()[index])).map(|()| outline(editor))
    });
    assert_eq!([during.unwrap(), module.edit(function, |editor| Ok(outline(editor))).unwrap()], [expected; 2]);
}

fn freeze(editor: &mut Editor<'_>) -> Result<Value> {
    editor.unary(Opcode::Freeze, editor.argument(0)?)
}

#[test]
fn a_detached_instruction_has_no_owner_until_it_is_placed() {
    leaves("[a] one [b] mul two [c] ret", |editor, [_, two, _]| {
        let (three, block) = (editor.int(Type::I32, 3)?, editor.get(two)?.block());
        let product = editor.create_detached(|editor| editor.binary(Opcode::Mul, three, three))?;
        let forgotten = editor.create_detached(freeze)?;
        let owners = |editor: &Editor<'_>, inst| editor.get(inst).map(|view| (view.block(), view.function()));
        assert_eq!([owners(editor, product)?, owners(editor, forgotten)?], [(None, None); 2]);
        assert_eq!(editor.use_count(three)?, 2);
        editor.insert(product, Position::Before(two))?;
        assert_eq!(owners(editor, product)?, (block, Some(editor.function())));
        assert_eq!(editor.global_name(editor.function())?, "f");
        Ok(())
    });
}

#[test]
fn records_of_an_erased_value_show_nothing() {
    for detaches in [false, true] {
        leaves("[a] [b] two [c] ret", |editor, [one, two, _]| {
            assert_eq!(editor.get(two)?.debug_records()[0].values, [Some(result(editor, one))]);
            match detaches {
                true => editor.detach(one).and_then(|_| editor.destroy(one))?,
                false => assert_eq!(editor.erase(one)?, Position::Before(two)),
            }
            assert_eq!(editor.get(two)?.debug_records()[1].values, [None]);
            Ok(())
        });
    }
}

#[test]
fn records_wait_for_a_terminator() {
    leaves("[a] one [b] two freeze [c] unreachable", |editor, [_, two, ret]| {
        assert_eq!(editor.erase(ret)?, Position::End(editor.blocks()[1]));
        freeze(editor.set_position(Position::After(two))?)?;
        editor.unreachable()
    });
    leaves("[a] one [b] two [c] unreachable", |editor, [_, two, ret]| {
        editor.set_position(Position::After(two))?.unreachable()?;
        editor.erase(ret).map(drop)
    });
}

#[test]
fn a_position_is_on_one_side_of_the_records() {
    let insert = |expected, position: fn(Inst) -> Position| {
        leaves(expected, |editor, [_, two, _]| freeze(editor.set_position(position(two))?).map(drop));
    };
    insert("[a] one [b] freeze two [c] ret", Position::Before);
    insert("[a] one freeze [b] two [c] ret", Position::BeforeRecords);
    insert("[a] one [b] two freeze [c] ret", Position::After);
    leaves("phi [a] one [b] two [c] ret", |editor, [one, ..]| {
        let entries = [(editor.argument(0)?, editor.entry())];
        editor.set_position(Position::Before(one))?.phi(Type::I32, &entries).map(drop)
    });
}

#[test]
fn a_move_leaves_records_or_takes_them() {
    leaves("[a] [b] two one [c] ret", |editor, [one, two, _]| editor.move_to(one, Position::After(two)));
    leaves("[b] two [a] one [c] ret", |editor, [one, two, _]| editor.move_with_records(one, Position::After(two)));
    leaves("[a] [b] two [c] ret", |editor, [one, two, _]| {
        editor.move_to(one, Position::Start(editor.entry()))?;
        fails(editor.comes_before(one, two), "the instructions are in different blocks");
        Ok(())
    });
}

#[test]
fn records_are_dropped_copied_and_restored() {
    leaves("[b] [a] one two [c] [b] [a] ret", |editor, [one, two, ret]| {
        editor.copy_debug_records(two, 0, Position::BeforeRecords(one))?;
        editor.copy_debug_records(one, 0, Position::Before(ret))?;
        editor.drop_debug_records(two)?;
        assert!(editor.get(one)?.has_debug_records() && !editor.get(two)?.has_debug_records());
        Ok(())
    });
    leaves("[a] one [b] two [c] ret", |editor, [one, two, _]| {
        let spot = editor.detach(one)?;
        assert_eq!(outline(editor), "[a] [b] two [c] ret");
        let later = editor.detach(two)?;
        fails(editor.reinsert(one, spot), "the instruction that followed the spot has left its block");
        editor.reinsert(two, later)?;
        editor.reinsert(one, spot)
    });
}

#[test]
fn a_new_instruction_gets_the_location_of_its_position() {
    edit(&source(), |editor| {
        let [_, one, two] = first(editor);
        let location = editor.get(one)?.location();
        assert_eq!(location.map(|location| (location.line(), location.column())), Some((7, 9)));
        let frozen = freeze(editor.set_position(Position::BeforeRecords(one))?)?;
        editor.drop_debug_records(one)?;
        editor.set_location(two, location)?;
        for inst in [one, two, editor.definition(frozen)?.unwrap()] {
            assert_eq!(editor.get(inst)?.location(), location);
        }
        Ok(())
    });
}

#[test]
fn records_do_not_change_the_code() {
    for level in LEVELS {
        let mut options = CompileOptions::at(level);
        options.strip_debug = true;
        let [with, without] = [false, true].map(|drops| {
            let mut module = Module::parse(source().replace("ret i32 %x", "ret i32 %two")).unwrap();
            let drop_all = |editor: &mut Editor<'_>| {
                editor.instructions().into_iter().filter(|_| drops).try_for_each(|inst| editor.drop_debug_records(inst))
            };
            Pipeline::new().custom("drop", drop_all).run(&mut module, &options).unwrap();
            module.compile(&options).unwrap()
        });
        assert_eq!(with, without);
    }
}

#[test]
fn built_in_passes_empty_a_column_and_a_failed_edit_keeps_it() -> Result<()> {
    let mut module = Module::parse(source())?;
    let (column, function) = (module.add_column(), module.global("f")?);
    let count = |module: &mut Module| {
        let is_set = |editor: &Editor<'_>, inst| editor.cell(column, inst).unwrap() == Some(&"set");
        module
            .edit(function, |editor| Ok(editor.instructions().into_iter().filter(|&inst| is_set(editor, inst)).count()))
    };
    let failure = module.edit(function, |editor| {
        editor.unreachable()?;
        editor
            .instructions()
            .into_iter()
            .try_for_each(|inst| editor.cell_mut(column, inst).map(|cell| *cell = Some("set")))
    });
    fails(failure, "it must be the last of its block");
    module.edit(function, freeze)?;
    assert_eq!(count(&mut module)?, 4);
    Pipeline::new().pass("dce").run(&mut module, &CompileOptions::default())?;
    assert_eq!(count(&mut module)?, 0);
    Ok(())
}
