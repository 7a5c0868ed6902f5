//! The constructors of constants and instructions.

use super::sink::{Draft, Sink, constant, emit};
use super::{Block, Flags, FloatPredicate, Global, IntPredicate, Opcode, Ordering, Result, RmwOperation};
use super::{Type, Types, Value};
use pilaster_ir::{self as ir, Def};

/// How an instruction touches memory. Volatility is a [flag](Flags::VOLATILE).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// The power of two that the address is a multiple of. `None` is the type's alignment, or its size if atomic.
    pub align: Option<u64>,
    /// Whether it is atomic, and what it orders.
    pub ordering: Ordering,
}

impl Access {
    /// At the type's alignment, and not atomic.
    pub const PLAIN: Access = Access::atomic(Ordering::NotAtomic);

    /// Not atomic, at an address that is only known to be a multiple of `bytes`.
    pub const fn aligned(bytes: u64) -> Access {
        Access { align: Some(bytes), ..Access::PLAIN }
    }

    /// Atomic, at an address that is a multiple of the size.
    pub const fn atomic(ordering: Ordering) -> Access {
        Access { align: None, ordering }
    }
}

/// Makes constants and instructions, for a [`Builder`](crate::Builder) or an [`Editor`](crate::Editor).
///
/// Each instruction means what it does in LLVM's LangRef. Its handles and types are checked at once, and a call that
/// fails adds nothing. An operation on constants is folded, and yields a constant. No other type can implement this.
#[expect(private_bounds, reason = "that seals it")]
pub trait Build: Sink {
    /// The compound types of the module.
    fn types(&self) -> Types<'_> {
        Types(self.scope().tables)
    }

    /// The type of an argument, a constant or a result.
    fn type_of(&self, value: Value) -> Result<Type> {
        let scope = self.scope();
        Ok(scope.tables.wrap_type(scope.function.ty(scope.value(value)?)))
    }

    /// The signed value of a scalar integer constant, if it fits. So `i1 true` is -1.
    fn as_int(&self, value: Value) -> Result<Option<i64>> {
        Ok(self.scope().function.as_int(self.scope().value(value)?))
    }

    /// The function's argument with this index, from 0.
    fn argument(&self, index: usize) -> Result<Value> {
        let scope = self.scope();
        let argument = scope.function.arguments().get(index).map(|&argument| scope.wrap_value(argument));
        argument.ok_or_else(|| scope.error(format_args!("the function has no parameter {index}")))
    }

    /// A new block without instructions. One that never gets any is dropped.
    fn add_block(&mut self) -> Block {
        let block = self.new_block();
        self.scope().wrap_block(block)
    }

    /// Gives the next instruction these flags, as in `with_flags(Flags::NSW).binary(Opcode::Add, x, y)`.
    fn with_flags(&mut self, flags: Flags) -> &mut Self {
        *self.next_flags() = flags;
        self
    }

    /// An integer constant, or a vector with it in every lane. It must fit as signed or as unsigned, and is
    /// sign-extended to a type of more than 64 bits.
    fn int(&mut self, ty: Type, number: i64) -> Result<Value> {
        constant(self, |scope| {
            let (module, ty) = (scope.tables.module, scope.tables.ty(ty)?);
            let lane = module.types.scalar(ty);
            scope.tables.check_int(lane, number)?;
            Ok(match ty.int_bits() {
                Some(bits) => (ty, Def::Int(ir::sign_extend(number, bits))),
                None => scope.def(module.splat(ty, module.int(lane, number))),
            })
        })
    }

    /// The float that is nearest to `number`, or a vector with it in every lane.
    fn float(&mut self, ty: Type, number: f64) -> Result<Value> {
        constant(self, |scope| {
            let (module, ty) = (scope.tables.module, scope.tables.ty(ty)?);
            Ok(scope.def(module.splat(ty, scope.tables.float(module.types.scalar(ty), number)?)))
        })
    }

    /// The value of any type whose bits are all zero, such as the null pointer.
    fn zero(&mut self, ty: Type) -> Result<Value> {
        constant(self, |scope| Ok(scope.def(scope.tables.module.zero(scope.tables.sized(ty)?))))
    }

    /// A value that nothing may depend on, such as a struct whose fields are still to be inserted.
    fn poison(&mut self, ty: Type) -> Result<Value> {
        constant(self, |scope| Ok((scope.tables.sized(ty)?, Def::Poison)))
    }

    /// The address of a function or a variable.
    fn address_of(&mut self, global: Global) -> Result<Value> {
        constant(self, |scope| {
            let global = scope.tables.global(global)?;
            Ok((scope.tables.module.globals[global].pointer_type, Def::Global(global)))
        })
    }

    /// Arithmetic, a shift or a bitwise operation on two values of one type: [`Opcode::Add`] to [`Opcode::FRem`].
    fn binary(&mut self, opcode: Opcode, left: Value, right: Value) -> Result<Value> {
        emit(self, |scope| {
            let is_binary = matches!(opcode.shape(), ir::Shape::IntBinary | ir::Shape::FloatBinary);
            ensure!(is_binary, "`{}` is not a binary operation", opcode.name());
            let operands = [scope.operand(left)?, scope.operand(right)?];
            Ok(Draft::new(opcode, scope.function.ty(operands[0]), &operands))
        })
    }

    /// [`Opcode::FNeg`] or [`Opcode::Freeze`].
    fn unary(&mut self, opcode: Opcode, value: Value) -> Result<Value> {
        emit(self, |scope| {
            ensure!(matches!(opcode, Opcode::FNeg | Opcode::Freeze), "`{}` is not a unary operation", opcode.name());
            let value = scope.operand(value)?;
            Ok(Draft::new(opcode, scope.function.ty(value), &[value]))
        })
    }

    /// A conversion to the type `ty`: [`Opcode::Trunc`] to [`Opcode::AddrSpaceCast`].
    fn cast(&mut self, opcode: Opcode, value: Value, ty: Type) -> Result<Value> {
        emit(self, |scope| {
            ensure!(opcode.shape() == ir::Shape::Cast, "`{}` is not a cast", opcode.name());
            Ok(Draft::new(opcode, scope.tables.sized(ty)?, &[scope.operand(value)?]))
        })
    }

    /// Compares integers or pointers, and yields an `i1` for each lane.
    fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Result<Value> {
        compare(self, Opcode::ICmp, predicate.into(), left, right)
    }

    /// Compares floats, and yields an `i1` for each lane.
    fn fcmp(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Result<Value> {
        compare(self, Opcode::FCmp, predicate.into(), left, right)
    }

    /// `then` if `condition` is true, else `otherwise`. These are its operands 0, 1 and 2.
    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Result<Value> {
        emit(self, |scope| {
            let operands = scope.operands([condition, then, otherwise])?;
            Ok(Draft::new(Opcode::Select, scope.function.ty(operands[1]), &operands))
        })
    }

    /// The address of stack memory for one `ty`, which is reserved once for each call, even if this is in a loop.
    fn stack_slot(&mut self, ty: Type) -> Result<Value> {
        let scope = self.scope();
        scope.check_module()?;
        let ty = scope.tables.sized(ty).map_err(|error| scope.place(error))?;
        let slot = self.new_slot(ir::Allocation::new(ty, scope.tables.module.types.align(ty)));
        Ok(self.scope().wrap_value(slot))
    }

    /// Reserves stack memory for `count` values of `ty` each time it runs, until the function returns.
    fn alloca(&mut self, ty: Type, count: Value) -> Result<Value> {
        emit(self, |scope| {
            let ty = scope.tables.sized(ty)?;
            let allocation = ir::Allocation::new(ty, scope.tables.module.types.align(ty));
            Ok(Draft::new(Opcode::Alloca, ir::Type::PTR, &[scope.operand(count)?]).with(allocation))
        })
    }

    /// Reads a `ty` from an address that has that type's alignment.
    fn load(&mut self, ty: Type, address: Value) -> Result<Value> {
        self.load_with(ty, address, Access::PLAIN)
    }

    /// A load that is atomic, or has another alignment.
    fn load_with(&mut self, ty: Type, address: Value, access: Access) -> Result<Value> {
        emit(self, |scope| {
            let ty = scope.tables.sized(ty)?;
            Ok(Draft::new(Opcode::Load, ty, &[scope.operand(address)?]).with(scope.access(ty, access)?))
        })
    }

    /// Writes `value` to an address that has its type's alignment.
    fn store(&mut self, value: Value, address: Value) -> Result<()> {
        self.store_with(value, address, Access::PLAIN)
    }

    /// A store that is atomic, or has another alignment.
    fn store_with(&mut self, value: Value, address: Value, access: Access) -> Result<()> {
        let store = emit(self, |scope| {
            let operands = [scope.operand(value)?, scope.operand(address)?];
            let access = scope.access(scope.function.ty(operands[0]), access)?;
            Ok(Draft::new(Opcode::Store, ir::Type::VOID, &operands).with(access))
        });
        store.map(drop)
    }

    /// `getelementptr`: the first index steps over whole values of `ty` from `base`, and each further one goes into a
    /// struct, with a constant `i32`, or an array.
    fn element_address(&mut self, ty: Type, base: Value, indices: &[Value]) -> Result<Value> {
        emit(self, |scope| {
            let (types, operands) =
                (&scope.tables.module.types, scope.operands([base].iter().chain(indices).copied())?);
            let pointer = types.scalar(scope.function.ty(operands[0]));
            let vector =
                operands.iter().map(|&value| scope.function.ty(value)).find(|&ty| types.as_vector(ty).is_some());
            ensure!(types.is_pointer(pointer), "the base of `getelementptr` must be a pointer");
            let result = vector.map_or(pointer, |shape| types.shaped_like(shape, pointer));
            Ok(Draft::new(Opcode::Gep, result, &operands).with(scope.tables.sized(ty)?))
        })
    }

    /// Combines `value` with what `address` holds in one atomic step, and yields what it held.
    fn atomic_rmw(
        &mut self,
        operation: RmwOperation,
        address: Value,
        value: Value,
        ordering: Ordering,
    ) -> Result<Value> {
        emit(self, |scope| {
            let operands = scope.operands([address, value])?;
            let ty = scope.function.ty(operands[1]);
            let access = scope.access(ty, Access::atomic(ordering))?.with_operation(operation);
            Ok(Draft::new(Opcode::AtomicRmw, ty, &operands).with(access))
        })
    }

    /// Atomically stores `new` if `address` holds `expected`. Yields a struct of what it held and whether it stored.
    fn compare_exchange(
        &mut self,
        address: Value,
        expected: Value,
        new: Value,
        success: Ordering,
        failure: Ordering,
    ) -> Result<Value> {
        emit(self, |scope| {
            let operands = scope.operands([address, expected, new])?;
            let ty = scope.function.ty(operands[1]);
            let access = scope.access(ty, Access::atomic(success))?.with_failure_ordering(failure);
            let result = scope.tables.module.types.tuple(&[ty, ir::Type::I1]);
            Ok(Draft::new(Opcode::CmpXchg, result, &operands).with(access))
        })
    }

    /// Orders the accesses before it against those after it, as other threads see them.
    fn fence(&mut self, ordering: Ordering) -> Result<()> {
        let access = ir::Access::plain(ir::Align::ONE).with_ordering(ordering);
        emit(self, |_| Ok(Draft::new(Opcode::Fence, ir::Type::VOID, &[]).with(access))).map(drop)
    }

    /// A member of a struct or an array that is a value. Each number of `path` goes one level down.
    fn extract_value(&mut self, aggregate: Value, path: &[u32]) -> Result<Value> {
        emit(self, |scope| {
            let (module, aggregate) = (scope.tables.module, scope.operand(aggregate)?);
            let ty = module.types.at_path(scope.function.ty(aggregate), path).unwrap_or(ir::Type::VOID);
            Ok(Draft::new(Opcode::ExtractValue, ty, &[aggregate]).with(module.index_list(path)))
        })
    }

    /// `aggregate` with `member` in the place that `path` leads to.
    fn insert_value(&mut self, aggregate: Value, member: Value, path: &[u32]) -> Result<Value> {
        emit(self, |scope| {
            let (operands, path) = (scope.operands([aggregate, member])?, scope.tables.module.index_list(path));
            Ok(Draft::new(Opcode::InsertValue, scope.function.ty(operands[0]), &operands).with(path))
        })
    }

    /// The lane of `vector` with the number `index`, or poison if there is none.
    fn extract_lane(&mut self, vector: Value, index: Value) -> Result<Value> {
        emit(self, |scope| {
            let operands = scope.operands([vector, index])?;
            let lane = scope.tables.module.types.scalar(scope.function.ty(operands[0]));
            Ok(Draft::new(Opcode::ExtractElement, lane, &operands))
        })
    }

    /// `vector` with `lane` in the place that has the number `index`.
    fn insert_lane(&mut self, vector: Value, lane: Value, index: Value) -> Result<Value> {
        emit(self, |scope| {
            let operands = scope.operands([vector, lane, index])?;
            Ok(Draft::new(Opcode::InsertElement, scope.function.ty(operands[0]), &operands))
        })
    }

    /// The lanes that `mask` names, counting through `left` and then `right`.
    fn shuffle(&mut self, left: Value, right: Value, mask: &[u32]) -> Result<Value> {
        emit(self, |scope| {
            let (module, operands) = (scope.tables.module, scope.operands([left, right])?);
            let Some((lane, _)) = module.types.as_vector(scope.function.ty(operands[0])).filter(|_| !mask.is_empty())
            else {
                bail!("`shufflevector` takes vectors, and yields at least one lane")
            };
            let ty = module.types.vector(lane, mask.len() as u32);
            Ok(Draft::new(Opcode::ShuffleVector, ty, &operands).with(module.index_list(mask)))
        })
    }

    /// Calls a function of the module. If that returns `void`, using the result is an error.
    fn call(&mut self, callee: Global, arguments: &[Value]) -> Result<Value> {
        let address = self.address_of(callee);
        emit(self, |scope| scope.call(Opcode::Call, callee, address?, arguments))
    }

    /// Calls the C function at `address`, which must take exactly these arguments and return a `result`.
    fn call_indirect(&mut self, result: Type, address: Value, arguments: &[Value]) -> Result<Value> {
        emit(self, |scope| {
            let (result, mut operands) = (scope.tables.result(result)?, scope.operands(arguments.iter().copied())?);
            let parameters = Vec::from_iter(operands.iter().map(|&value| scope.function.ty(value)));
            let site = ir::CallSiteData {
                attributes: scope.tables.attributes_of_c(result, &parameters),
                ..Default::default()
            };
            operands.push(scope.operand_of(address, ir::Type::PTR, "a callee")?);
            Ok(Draft::new(Opcode::Call, result, &operands).with(scope.tables.module.call_sites.intern(site)))
        })
    }

    /// Calls one of LLVM's target-independent intrinsics, by its name without `llvm.` and without types, such as `sqrt`,
    /// `memcpy` or `sadd.with.overflow`.
    fn intrinsic(&mut self, name: &str, result: Type, arguments: &[Value]) -> Result<Value> {
        let known = ir::Intrinsic::ALL.iter().find(|known| known.name() == name && !name.starts_with("pilaster."));
        let intrinsic = known.copied().ok_or_else(|| super::Error::new(format_args!("no intrinsic is named `{name}`")));
        // Whether the module has the constant tells some passes whether they have work.
        let callee = constant(self, |scope| {
            Ok(scope.def(scope.tables.module.constant(ir::Type::PTR, ir::ConstantKind::Intrinsic(intrinsic.clone()?))))
        });
        self.note_intrinsic(name);
        emit(self, |scope| {
            let (result, mut operands) = (scope.tables.result(result)?, scope.operands(arguments.iter().copied())?);
            let types = operands.iter().map(|&value| scope.function.ty(value));
            let (intrinsic, module) = (intrinsic?, scope.tables.module);
            let fits = intrinsic.overloads(&module.types, result, types).is_some();
            ensure!(fits, "the types do not match the signature of `llvm.{name}`");
            let fixed = intrinsic.is_variadic().then_some(0);
            operands.push(callee?.raw);
            Ok(Draft::new(Opcode::Call, result, &operands)
                .with(module.call_sites.intern(ir::CallSiteData { fixed, ..Default::default() })))
        })
    }

    /// The next argument, of the type `ty`, from the `va_list` at `list`.
    fn va_arg(&mut self, ty: Type, list: Value) -> Result<Value> {
        emit(self, |scope| Ok(Draft::new(Opcode::VaArg, scope.tables.sized(ty)?, &[scope.operand(list)?])))
    }

    /// The value that goes with the block that control came from. It must be ahead of all other kinds of instruction in
    /// its block, with one entry for each edge. [`Builder::variable`](crate::Builder::variable) places phis for you.
    fn phi(&mut self, ty: Type, entries: &[(Value, Block)]) -> Result<Value> {
        emit(self, |scope| {
            let mut draft = Draft::new(Opcode::Phi, scope.tables.sized(ty)?, &[]);
            for &(value, _) in entries {
                draft.operands.push(scope.operand_of(value, draft.operation.ty, "the phi")?);
            }
            draft.to(scope, entries.iter().map(|&(_, block)| block))
        })
    }

    /// Ends the block, and goes on with `target`.
    fn jump(&mut self, target: Block) -> Result<()> {
        emit(self, |scope| Draft::new(Opcode::Br, ir::Type::VOID, &[]).to(scope, [target])).map(drop)
    }

    /// Ends the block, and goes on with `then` if the `i1` `condition` is true.
    fn branch(&mut self, condition: Value, then: Block, otherwise: Block) -> Result<()> {
        let branch = emit(self, |scope| {
            let condition = scope.operand_of(condition, ir::Type::I1, "the condition of a branch")?;
            Draft::new(Opcode::CondBr, ir::Type::VOID, &[condition]).to(scope, [then, otherwise])
        });
        branch.map(drop)
    }

    /// Ends the block, and goes on with that of the case which the integer `value` equals, or with `default`.
    fn switch(&mut self, value: Value, default: Block, cases: &[(i64, Block)]) -> Result<()> {
        let numbers =
            self.type_of(value).and_then(|ty| cases.iter().map(|&(number, _)| self.int(ty, number)).collect());
        let switch = emit(self, |scope| {
            let numbers: Vec<Value> = numbers?;
            let operands = scope.operands([value].into_iter().chain(numbers))?;
            ensure!(scope.function.ty(operands[0]).is_int(), "the value of a `switch` must be an integer");
            let targets = [default].into_iter().chain(cases.iter().map(|&(_, block)| block));
            Draft::new(Opcode::Switch, ir::Type::VOID, &operands).to(scope, targets)
        });
        switch.map(drop)
    }

    /// Ends the block, and returns a value, or `None` from a `void` function.
    fn ret(&mut self, value: impl Into<Option<Value>>) -> Result<()> {
        let ret = emit(self, |scope| {
            let module = scope.tables.module;
            let ty =
                module.types.as_function(module.globals[scope.global].value_type).map_or(ir::Type::VOID, |ty| ty.0);
            let value = value.into().map(|value| scope.operand_of(value, ty, "the function's result")).transpose()?;
            ensure!(value.is_some() || ty == ir::Type::VOID, "the function must return `{}`", scope.tables.show(ty));
            Ok(Draft::new(Opcode::Ret, ir::Type::VOID, value.as_slice()))
        });
        ret.map(drop)
    }

    /// Ends the block with the promise that control never gets here.
    fn unreachable(&mut self) -> Result<()> {
        emit(self, |_| Ok(Draft::new(Opcode::Unreachable, ir::Type::VOID, &[]))).map(drop)
    }

    /// Ends the block with a call. It goes on with `normal`, where the result can be used, or with `unwind`, which
    /// starts with a [`landing_pad`](Self::landing_pad). The function needs a
    /// [personality](crate::Module::set_personality).
    fn invoke(&mut self, callee: Global, arguments: &[Value], normal: Block, unwind: Block) -> Result<Value> {
        let address = self.address_of(callee);
        emit(self, |scope| scope.call(Opcode::Invoke, callee, address?, arguments)?.to(scope, [normal, unwind]))
    }

    /// Receives an exception, as a struct of its address and the `i32` that selects a clause. Each clause is the address
    /// of a type's description, or null for any type. With `cleanup`, every exception enters.
    fn landing_pad(&mut self, cleanup: bool, clauses: &[Value]) -> Result<Value> {
        emit(self, |scope| {
            let ty = scope.tables.module.types.tuple(&[ir::Type::PTR, ir::Type::I32]);
            Ok(Draft::new(Opcode::LandingPad, ty, &scope.operands(clauses.iter().copied())?).with(cleanup))
        })
    }

    /// Ends the block, and lets the exception from a [`landing_pad`](Self::landing_pad) go on to the caller.
    fn resume(&mut self, exception: Value) -> Result<()> {
        emit(self, |scope| Ok(Draft::new(Opcode::Resume, ir::Type::VOID, &[scope.operand(exception)?]))).map(drop)
    }
}

fn compare(
    sink: &mut (impl Sink + ?Sized),
    opcode: Opcode,
    predicate: ir::Detail,
    left: Value,
    right: Value,
) -> Result<Value> {
    emit(sink, |scope| {
        let operands = [scope.operand(left)?, scope.operand(right)?];
        let ty = scope.tables.module.types.shaped_like(scope.function.ty(operands[0]), ir::Type::I1);
        Ok(Draft::new(opcode, ty, &operands).with(predicate))
    })
}
