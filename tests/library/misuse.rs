//! Each mistake gives an error that names it, and leaves what was there usable.

use crate::*;
use pilaster::{Access, Attribute, Error, Flags, Initializer, Linkage, Opcode, Ordering, Pipeline, Position, Slot};

const TWO: &str = "
    define i64 @f(i64 %x) { %a = add i64 %x, 1  %b = call i64 @llvm.ctpop.i64(i64 %a)  ret i64 %b }
    define i64 @g(i64 %x) { ret i64 %x }
    declare i64 @llvm.ctpop.i64(i64)";

#[test]
fn bad_input_has_a_place() {
    let source = "define i32 @f() {\n  ret i64 0\n}";
    for error in
        [Module::parse(source).unwrap_err(), pilaster::compile(source.as_bytes(), &Default::default()).unwrap_err()]
    {
        assert_eq!((error.line(), error.column(), error.global()), (Some(2), Some(3), Some("f")));
        assert_eq!(error.to_string(), format!("2:3: in @f: {}", error.message()));
    }
    fails(Module::parse("\n  nonsense"), "2:3: ");
    fails(Module::parse(b"BC\xc0\xde\x01"), "bitcode");
}

#[test]
fn wrong_instructions_add_nothing() {
    let module = define(Module::new(), |body, x| {
        let (small, float, null) = (body.int(Type::I32, 1)?, body.float(Type::F64, 1.0)?, body.zero(Type::PTR)?);
        let (block, quit) = (body.add_block(), body.module().declare("quit", Type::VOID, &[Type::I32])?);
        fails(
            body.binary(Opcode::Add, x, small),
            "in @f: invalid `add` of (i64, i32) to i64: the operands must have the same",
        );
        fails(body.binary(Opcode::Add, float, float), "the operands must be integers");
        fails(body.binary(Opcode::Store, x, x), "`store` is not a binary operation");
        fails(body.unary(Opcode::Load, x), "`load` is not a unary operation");
        fails(body.cast(Opcode::Phi, x, Type::I8), "`phi` is not a cast");
        fails(body.cast(Opcode::ZExt, x, Type::I8), "invalid `zext` of (i64) to i8");
        fails(
            body.with_flags(Flags::NSW).binary(Opcode::Xor, x, x),
            "`xor` of the type `i64` cannot have the flag `nsw`",
        );
        fails(body.with_flags(Flags::NNAN).phi(Type::I64, &[]), "cannot have the flag `nnan`");
        fails(body.int(Type::I8, 256), "256 does not fit in `i8`");
        fails(body.int(Type::F32, 0), "`float` is not an integer type");
        fails(body.float(Type::PTR, 0.0), "`ptr` is not a floating-point type");
        fails(body.zero(Type::VOID), "no value can have the type `void`");
        fails(body.stack_slot(Type::VOID), "no value can have the type `void`");
        fails(body.argument(1), "the function has no parameter 1");
        fails(body.load(Type::I8, x), "the address must be a pointer");
        fails(body.load_with(Type::I8, null, Access::aligned(3)), "power of two");
        fails(body.store_with(x, null, Access::atomic(Ordering::Acquire)), "it cannot have this ordering");
        fails(body.element_address(Type::I8, x, &[x]), "must be a pointer");
        fails(body.extract_value(x, &[0]), "the aggregate has no such element");
        fails(body.shuffle(x, x, &[0]), "takes vectors");
        fails(body.call(quit, &[]), "@quit takes 1 arguments, but got 0");
        fails(body.call(quit, &[x]), "parameter 0 of @quit has the type `i32`, but the value has `i64`");
        fails(body.call_indirect(Type::VOID, x, &[]), "a callee has the type `ptr`");
        fails(body.intrinsic("sqrt", Type::I64, &[x]), "the types do not match the signature of `llvm.sqrt`");
        fails(body.intrinsic("square", Type::I64, &[x]), "no intrinsic is named `square`");
        fails(body.branch(x, block, block), "the condition of a branch has the type `i1`");
        fails(body.switch(float, block, &[]), "must be an integer");
        fails(body.jump(body.current_block()), "nothing may branch to the entry block");
        fails(body.ret(None), "the function must return `i64`");
        fails(body.ret(small), "the function's result has the type `i64`, but the value has `i32`");
        fails(body.switch_to(block), "block 0 has no terminator");
        let (variable, nothing) = (body.variable("count", Type::I64)?, body.call(quit, &[small])?);
        fails(body.set(variable, small), "the variable `count` has the type `i64`");
        fails(body.set(variable, nothing), "a call that returns `void`");
        Ok(x)
    });
    assert_eq!(body_of(&module.unwrap().to_string()), "call void @quit(i32 1); ret i64 %0");
}

#[test]
fn wrong_graphs_are_refused() {
    type Fill = dyn Fn(&mut Builder<'_>, Value, [pilaster::Block; 2]) -> Result<Value>;
    let refused = |cause, fill: &Fill| {
        let outcome = define(Module::new(), |body, x| {
            let (blocks, condition) = ([(); 2].map(|()| body.add_block()), body.cast(Opcode::Trunc, x, Type::I1)?);
            body.branch(condition, blocks[0], blocks[1])?;
            body.switch_to(blocks[0])?;
            fill(body, x, blocks)
        });
        fails(outcome, cause);
    };
    refused("block 2 is jumped to, but was never filled", &|_, x, _| Ok(x));
    refused("block 1 has its terminator", &|body, x, _| body.unreachable().map(|()| x));
    refused("block 1 has been filled already", &|body, x, [own, _]| {
        body.jump(own).and(body.switch_to(own)).map(|()| x)
    });
    refused("does not dominate this use, at `ret i64 %4`", &|body, x, [_, end]| {
        let sum = body.binary(Opcode::Add, x, x)?;
        body.jump(end).and(body.switch_to(end)).map(|()| sum)
    });
    refused("it has a duplicate case", &|body, x, [_, end]| {
        body.switch(x, end, &[(1, end), (1, end)]).and(body.switch_to(end)).map(|()| x)
    });
    refused("in @f: the variable `late` may be read before it is set", &|body, x, [_, end]| {
        let late = body.variable("late", Type::I64)?;
        body.set(late, x).and(body.jump(end)).and(body.switch_to(end))?;
        body.get(late)
    });
    let never = define(Module::new(), |body, _| body.variable("never", Type::I64).and_then(|never| body.get(never)));
    fails(never, "the variable `never` may be read before it is set");
}

#[test]
fn a_body_that_was_not_finished_is_missed() {
    let mut module = Module::new();
    let function = module.declare("f", Type::VOID, &[]).unwrap();
    fails(module.define(function).unwrap().finish(), "in @f: block 0 has no terminator");
    fails(module.optimize(&Default::default()), "in @f: the function's builder has not finished");
    let mut body = module.define(function).unwrap();
    body.ret(None).unwrap();
    body.finish().unwrap();
    fails(module.define(function), "@f is defined already");
    assert!(module.compile(&Default::default()).is_ok());
}

#[test]
fn wrong_declarations_are_refused() -> Result<()> {
    let mut module = Module::new();
    let (function, variable) = (module.declare("f", Type::VOID, &[Type::I8])?, module.declare_variable("v", Type::I8)?);
    assert_eq!(module.declare("f", Type::VOID, &[Type::I8])?, function);
    fails(module.declare_variable("f", Type::I8), "@f is declared as `void (i8)`, not as `i8`");
    fails(module.declare("a\0b", Type::VOID, &[]), "cannot be the name of a symbol");
    fails(module.declare("llvm.trap", Type::VOID, &[]), "is reserved");
    fails(module.declare("g", Type::VOID, &[Type::VOID]), "no value can have the type `void`");
    fails(Type::int(0), "an integer cannot have 0 bits");
    fails(module.types().vector(Type::I8, 0), "at least one lane");
    fails(module.types().element(Type::I8, 0), "`i8` has no element 0");
    fails(module.define(variable), "@v is not a function");
    fails(module.edit(function, |_| Ok(())), "@f has no body");
    fails(module.define_variable(function, Initializer::Zero), "in @f: only a variable has an initializer");
    fails(module.define_variable(variable, Initializer::Bytes(b"ab")), "`i8` is no array of 2 bytes");
    fails(module.define_variable(variable, Initializer::Elements(&[])), "`i8` does not have 0 elements");
    fails(module.define_variable(variable, Initializer::Address(function)), "`i8` cannot hold an address");
    module.define_variable(variable, Initializer::Int(255))?;
    fails(module.define_constant(variable, Initializer::Zero), "defined already");
    fails(module.add_attribute(function, Slot::Function, Attribute::Keyword("quick")), "no attribute is named `quick`");
    fails(module.add_attribute(function, Slot::Result, Attribute::Keyword("align")), "`align` takes a number");
    fails(module.add_attribute(function, Slot::Parameter(1), Attribute::Keyword("signext")), "@f has no parameter 1");
    module.set_linkage(function, Linkage::Internal)?;
    fails(module.compile(&Default::default()), "in @f: a declaration cannot have `internal` linkage");
    Ok(())
}

#[test]
fn handles_of_another_module_or_function_are_refused() {
    let mut kept = None;
    let other = define(Module::new(), |body, x| {
        let (ty, function) = (body.types().array(Type::I8, 2)?, body.module().global("f")?);
        kept =
            Some((x, body.add_block(), body.variable("v", Type::I64)?, ty, function, body.module().add_column::<u8>()));
        Ok(x)
    });
    // The next module gets its tables, and has a row for each handle.
    drop(other);
    let (value, block, variable, ty, function, column) = kept.unwrap();
    let module = define(Module::new(), |body, x| {
        let _ = (body.add_block(), body.variable("v", Type::I64)?);
        fails(body.ret(value), "the value belongs to another function");
        fails(body.jump(block), "the block belongs to another function");
        fails(body.get(variable), "the variable belongs to another function");
        fails(body.zero(ty), "the type belongs to another module");
        fails(body.call(function, &[x]), "the global belongs to another module");
        Ok(x)
    });
    let mut module = module.unwrap();
    fails(module.name(function), "the global belongs to another module");
    let own = module.functions()[0];
    fails(
        module.edit(own, |editor| editor.cell(column, editor.instructions()[0]).map(drop)),
        "column belongs to another",
    );
}

#[test]
fn stale_handles_are_refused() -> Result<()> {
    let mut module = Module::parse(TWO)?;
    let [f, g] = ["f", "g"].map(|name| module.global(name).unwrap());
    let (inst, value, tracker, empty) = module.edit(f, |editor| {
        let [add] = first(editor);
        Ok((add, result(editor, add), editor.track(result(editor, add))?, editor.add_block()))
    })?;
    module.edit(f, |editor| {
        fails(editor.get(inst), "the instruction is from another edit");
        fails(editor.tracked(tracker), "the tracker is from another edit");
        fails(editor.set_position(Position::End(empty)), "the block was left empty");
        assert_eq!(editor.definition(value)?, Some(editor.instructions()[0]));
        Ok(())
    })?;
    fails(module.edit(g, |editor| editor.use_count(value)), "in @g: the value belongs to another function");
    module.set_linkage(g, Linkage::Internal)?;
    module.optimize(&CompileOptions::at(Level::O2))?;
    fails(module.edit(f, |editor| editor.use_count(value)), "from before a built-in pass");
    fails(module.edit(g, |_| Ok(())), "the optimizer has removed the global");
    Ok(())
}

#[test]
fn wrong_edits_are_refused() {
    let text = edit(TWO, |editor| {
        let [add, call, ret] = first(editor);
        let (sum, small, entry) = (result(editor, add), editor.int(Type::I8, 0)?, editor.entry());
        let (intrinsic, copy) = (editor.get(call)?.operand(1).unwrap(), editor.duplicate(add)?);
        fails(editor.erase(add), "the result of the `add` is still used, by a `call`");
        fails(editor.destroy(add), "the instruction is in a block already");
        fails(editor.insert(add, Position::End(entry)), "the instruction is in a block already");
        fails(editor.move_to(add, Position::After(copy)), "the instruction is detached");
        fails(editor.set_operand(add, 2, sum), "the `add` has no operand 2");
        fails(editor.set_operand(add, 0, small), "operand 0 has the type `i64`, but the value has `i8`");
        fails(editor.swap_operands(call, 0, 1), "an intrinsic can only be called");
        fails(editor.load(Type::I8, intrinsic), "an intrinsic can only be called");
        fails(editor.replace_all_uses(sum, small), "what is replaced has the type `i64`");
        fails(editor.set_successor(add, 0, entry), "`add` is not a terminator");
        fails(editor.set_successor(ret, 0, entry), "has no successor 0");
        fails(editor.add_incoming(add, sum, entry), "`add` is not a phi");
        fails(editor.set_name(small, "name"), "a constant has no name");
        fails(editor.duplicate_with_bundles(add, &[]), "only a call has operand bundles");
        fails(editor.copy_load_attachments(add, add), "must be loads");
        fails(editor.drop_debug_record(add, 0), "there is no debug record 0");
        fails(editor.repair_ssa(sum, &[small]), "no instruction's result");
        fails(editor.create_detached(|_| Ok(())), "0 instructions were made instead of one");
        let copied = result(editor, copy);
        editor.destroy(copy)?;
        fails(editor.get(copy), "the instruction has been erased");
        fails(editor.set_operand(add, 0, copied), "the instruction that defined the value has been erased");
        Ok(())
    });
    assert_eq!(text, Module::parse(TWO).unwrap().to_string());
}

#[test]
fn an_edit_that_fails_changes_nothing() {
    let mut module = Module::parse(TWO).unwrap();
    let (before, f) = (module.to_string(), module.global("f").unwrap());
    let mut refused = |cause, work: &dyn Fn(&mut Editor<'_>, [Inst; 3]) -> Result<()>| {
        fails(module.edit(f, |editor| work(editor, first(editor))), cause);
        assert_eq!(module.to_string(), before);
    };
    refused("a block must end in a terminator", &|editor, [.., ret]| editor.erase(ret).map(drop));
    refused("does not dominate this use", &|editor, [add, call, _]| editor.move_to(add, Position::After(call)));
    refused("a detached `add` is still used", &|editor, [add, ..]| editor.detach(add).map(drop));
    refused("it must be the last of its block", &|editor, _| editor.unreachable());
    refused("the entry block is empty", &|editor, all| {
        all.into_iter().rev().try_for_each(|inst| editor.erase(inst).map(drop))
    });
    refused("it names a block that does not exist", &|editor, [.., ret]| {
        let (end, empty) = (editor.erase(ret)?, editor.add_block());
        editor.set_position(end)?.jump(empty)
    });
    refused("one entry for each edge", &|editor, _| {
        let entries = [(editor.argument(0)?, editor.add_block())];
        editor.phi(Type::I64, &entries).map(drop)
    });
    refused("in @f: on second thoughts", &|editor, [.., ret]| {
        editor.erase(ret).and(Err(Error::new("on second thoughts")))
    });
}

#[test]
fn a_pipeline_names_the_pass_at_fault() {
    let (mut module, options) = (Module::parse(TWO).unwrap(), CompileOptions::default());
    let mut unknown = Pipeline::new().custom("first", |_| panic!("nothing may run")).pass("tidy-up");
    fails(unknown.run(&mut module, &options), "no built-in pass is named `tidy-up`");
    let mut broken = Pipeline::new().pass("dce").custom("mine", |editor| editor.unreachable());
    fails(broken.run(&mut module, &options), "in @f: the pass `mine` failed: invalid `unreachable`");
}

#[test]
fn a_builder_notices_that_its_module_has_been_exchanged() -> pilaster::Result<()> {
    let mut module = Module::new();
    let pair = module.types().array(Type::I64, 2)?;
    let function = module.declare("f", Type::I64, &[pair])?;
    let mut body = module.define(function)?;
    let (argument, one, variable) = (body.argument(0)?, body.int(Type::I64, 1)?, body.variable("v", Type::I64)?);
    assert_eq!((body.type_of(argument)?, body.type_of(one)?.int_bits()), (pair, Some(64)));
    assert!(Type::F64.is_float() && !pair.is_float());
    let _own = std::mem::take(body.module());
    let results = [body.ret(one), body.ret(None), body.set(variable, argument), body.int(Type::I64, 2).map(drop)];
    results.into_iter().for_each(|result| fails(result, "exchanged"));
    fails(body.stack_slot(Type::I64), "exchanged");
    fails(body.finish(), "exchanged");
    Ok(())
}
