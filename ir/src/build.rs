//! Making instructions: one set of constructors for everything that can place a row.

use crate::*;

/// Somewhere to put new instructions. The constructors check nothing; the verifier does.
pub trait Build<'m> {
    fn module(&self) -> &'m Module;
    fn function(&self) -> &Function;
    /// For adding values and blocks. Rows go through [`Build::emit`].
    fn function_mut(&mut self) -> &mut Function;

    /// Places an instruction, and returns its result unless that is `void`. An implementation may
    /// return an equal value that exists already.
    fn emit(&mut self, operation: Operation, operands: &[Value], targets: &[Block]) -> Option<Value>;

    /// Places an instruction that has a result and no targets.
    #[inline]
    fn compute(&mut self, operation: Operation, operands: &[Value]) -> Value {
        self.emit(operation, operands, &[]).expect("the operation has a result")
    }

    #[inline]
    fn ty(&self, value: Value) -> Type {
        self.function().ty(value)
    }

    fn constant(&mut self, constant: Constant) -> Value {
        let module = self.module();
        self.function_mut().constant(module, constant)
    }

    /// An integer, or a vector with it in every lane.
    fn int(&mut self, ty: Type, value: i64) -> Value {
        if ty.is_int() {
            return self.function_mut().int(ty, value);
        }
        let module = self.module();
        self.constant(module.splat(ty, module.int(module.types.scalar(ty), value)))
    }

    /// A float with these bits, or a vector with it in every lane.
    fn float(&mut self, ty: Type, bits: u128) -> Value {
        let module = self.module();
        self.constant(module.splat(ty, module.float(module.types.scalar(ty), bits)))
    }

    fn zero(&mut self, ty: Type) -> Value {
        match ty {
            _ if ty.is_int() => self.int(ty, 0),
            _ if ty.is_float() => self.float(ty, 0),
            _ => self.function_mut().intern(ty, Def::Zero),
        }
    }

    fn poison(&mut self, ty: Type) -> Value {
        self.function_mut().intern(ty, Def::Poison)
    }

    fn global(&mut self, global: Global) -> Value {
        let ty = self.module().globals[global].pointer_type;
        self.function_mut().intern(ty, Def::Global(global))
    }

    fn binary(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        self.compute(Operation::new(opcode, self.ty(left)), &[left, right])
    }

    /// An integer operation whose right operand is a constant.
    fn binary_int(&mut self, opcode: Opcode, left: Value, right: i64) -> Value {
        let right = self.int(self.ty(left), right);
        self.binary(opcode, left, right)
    }

    /// `fneg` or `freeze`.
    fn unary(&mut self, opcode: Opcode, value: Value) -> Value {
        self.compute(Operation::new(opcode, self.ty(value)), &[value])
    }

    /// A cast, or `value` itself if it has the type already.
    fn cast(&mut self, opcode: Opcode, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.compute(Operation::new(opcode, ty), &[value]) }
    }

    /// Truncates an integer, or extends it by `extension`, as `ty` requires.
    fn resize(&mut self, extension: Opcode, value: Value, ty: Type) -> Value {
        let types = &self.module().types;
        self.cast(if types.bits(ty) < types.bits(self.ty(value)) { Opcode::Trunc } else { extension }, value, ty)
    }

    fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        let ty = self.module().types.shaped_like(self.ty(left), Type::I1);
        self.compute(Operation::new(Opcode::ICmp, ty).with_detail(predicate), &[left, right])
    }

    /// An integer comparison whose right operand is a constant.
    fn icmp_int(&mut self, predicate: IntPredicate, left: Value, right: i64) -> Value {
        let right = self.int(self.ty(left), right);
        self.icmp(predicate, left, right)
    }

    fn fcmp(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        let ty = self.module().types.shaped_like(self.ty(left), Type::I1);
        self.compute(Operation::new(Opcode::FCmp, ty).with_detail(predicate), &[left, right])
    }

    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.compute(Operation::new(Opcode::Select, self.ty(then)), &[condition, then, otherwise])
    }

    fn alloca(&mut self, ty: Type, align: Align) -> Value {
        let one = self.int(Type::I32, 1);
        self.compute(Operation::new(Opcode::Alloca, Type::PTR).with_detail(Allocation::new(ty, align)), &[one])
    }

    fn load(&mut self, ty: Type, address: Value, align: Align) -> Value {
        self.compute(Operation::new(Opcode::Load, ty).with_detail(Access::plain(align)), &[address])
    }

    fn store(&mut self, value: Value, address: Value, align: Align) {
        self.emit(Operation::new(Opcode::Store, Type::VOID).with_detail(Access::plain(align)), &[value, address], &[]);
    }

    /// The address of element `index` of an array of `element` at `base`.
    fn element_address(&mut self, element: Type, base: Value, index: Value) -> Value {
        self.compute(Operation::new(Opcode::Gep, self.ty(base)).with_detail(element), &[base, index])
    }

    /// The address `bytes` past `base`.
    fn offset(&mut self, base: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return base;
        }
        let bytes = self.int(Type::I64, bytes);
        self.element_address(Type::I8, base, bytes)
    }

    fn extract_value(&mut self, aggregate: Value, path: &[u32]) -> Value {
        let module = self.module();
        let ty = module.types.at_path(self.ty(aggregate), path).expect("the path is in the aggregate");
        self.compute(Operation::new(Opcode::ExtractValue, ty).with_detail(module.index_list(path)), &[aggregate])
    }

    fn insert_value(&mut self, aggregate: Value, element: Value, path: &[u32]) -> Value {
        let operation = Operation::new(Opcode::InsertValue, self.ty(aggregate));
        self.compute(operation.with_detail(self.module().index_list(path)), &[aggregate, element])
    }

    fn extract_lane(&mut self, vector: Value, lane: u32) -> Value {
        let (ty, lane) = (self.module().types.scalar(self.ty(vector)), self.int(Type::I32, lane.into()));
        self.compute(Operation::new(Opcode::ExtractElement, ty), &[vector, lane])
    }

    fn insert_lane(&mut self, vector: Value, element: Value, lane: u32) -> Value {
        let lane = self.int(Type::I32, lane.into());
        self.compute(Operation::new(Opcode::InsertElement, self.ty(vector)), &[vector, element, lane])
    }

    fn shuffle(&mut self, left: Value, right: Value, mask: &[u32]) -> Value {
        let module = self.module();
        let ty = module.types.vector(module.types.scalar(self.ty(left)), mask.len() as u32);
        self.compute(Operation::new(Opcode::ShuffleVector, ty).with_detail(module.index_list(mask)), &[left, right])
    }

    fn call(&mut self, result: Type, site: CallSite, callee: Value, arguments: &[Value]) -> Option<Value> {
        let mut operands = SmallVec::<[Value; 8]>::from_slice(arguments);
        operands.push(callee);
        self.emit(Operation::new(Opcode::Call, result).with_detail(site), &operands, &[])
    }

    fn call_intrinsic(&mut self, result: Type, intrinsic: Intrinsic, arguments: &[Value]) -> Option<Value> {
        let callee = self.function_mut().intern(Type::PTR, Def::Intrinsic(intrinsic));
        self.call(result, CallSite::PLAIN, callee, arguments)
    }

    /// Calls an intrinsic whose result has the type of its first argument.
    fn apply(&mut self, intrinsic: Intrinsic, arguments: &[Value]) -> Value {
        self.call_intrinsic(self.ty(arguments[0]), intrinsic, arguments).expect("an argument is never void")
    }

    /// Calls a C library function, which needs no declaration.
    fn call_library(&mut self, result: Type, name: &str, arguments: &[Value]) -> Option<Value> {
        let module = self.module();
        let callee = self.constant(module.constant(Type::PTR, ConstantKind::Symbol(module.string(name.as_bytes()))));
        self.call(result, CallSite::PLAIN, callee, arguments)
    }

    fn phi(&mut self, ty: Type, values: &[Value], blocks: &[Block]) -> Value {
        self.emit(Operation::new(Opcode::Phi, ty), values, blocks).expect("a phi is never void")
    }

    fn br(&mut self, to: Block) {
        self.emit(Operation::new(Opcode::Br, Type::VOID), &[], &[to]);
    }

    fn cond_br(&mut self, condition: Value, then: Block, otherwise: Block) {
        self.emit(Operation::new(Opcode::CondBr, Type::VOID), &[condition], &[then, otherwise]);
    }

    fn ret(&mut self, values: &[Value]) {
        self.emit(Operation::new(Opcode::Ret, Type::VOID), values, &[]);
    }

    fn unreachable(&mut self) {
        self.emit(Operation::new(Opcode::Unreachable, Type::VOID), &[], &[]);
    }
}

/// Appends rows to a function, one whole block after another.
pub struct Builder<'m, 'f> {
    module: &'m Module,
    function: &'f mut Function,
    block: Block,
    /// What each new row gets.
    pub origin: Origin,
}

impl<'m, 'f> Builder<'m, 'f> {
    /// Starts to fill `block`, which has no rows yet.
    pub fn new(module: &'m Module, function: &'f mut Function, block: Block) -> Self {
        Self { module, function, block, origin: Origin::NONE }
    }

    /// The block that rows go to.
    pub fn block(&self) -> Block {
        self.block
    }

    /// Goes on with `block`, which has no rows yet. The block before it must have its terminator.
    pub fn switch_to(&mut self, block: Block) {
        self.block = block;
    }

    pub fn add_block(&mut self) -> Block {
        self.function.add_block()
    }

    /// Places an instruction that defines `dest`, a value that was made ahead of it.
    #[inline]
    pub fn emit_as(
        &mut self,
        dest: Option<Value>,
        operation: Operation,
        operands: &[Value],
        targets: &[Block],
    ) -> Inst {
        let inst = self.function.push_row(self.block, operation, dest, operands, targets);
        self.function.set_origin(inst, self.origin);
        inst
    }

    /// Begins to translate row `inst` of `old`, after [`Function::start_rebuild`]: its debug records are
    /// copied, and the rows that follow get its location.
    #[inline]
    pub fn follow(&mut self, old: &Function, inst: Inst) {
        self.origin = Origin { location: old.location(inst), ..Origin::NONE };
        for (_, record) in old.debug_records_before(inst) {
            self.function.push_debug_record(Inst::new(self.function.inst_count()), record.clone());
        }
    }

    /// Copies `rows` of `old` unchanged, with their locations and debug records. They go to the blocks that they were
    /// in, except that the rest of a block that has been begun goes to the current one.
    pub fn copy_rows(&mut self, old: &Function, rows: Run<Inst>) {
        self.block = self.function.append_rows(old, rows, self.block);
    }

    /// Copies row `inst` of `old` unchanged, after [`Builder::follow`].
    #[inline]
    pub fn copy(&mut self, old: &Function, inst: Inst) -> Inst {
        let copy = self.emit_as(old.dest(inst), old.operation(inst), old.operands(inst), old.targets(inst));
        self.function.set_attachments(copy, old.attachments(inst));
        copy
    }
}

impl<'m> Build<'m> for Builder<'m, '_> {
    fn module(&self) -> &'m Module {
        self.module
    }

    fn function(&self) -> &Function {
        self.function
    }

    fn function_mut(&mut self) -> &mut Function {
        self.function
    }

    fn emit(&mut self, operation: Operation, operands: &[Value], targets: &[Block]) -> Option<Value> {
        let dest = (operation.ty != Type::VOID).then(|| self.function.add_value(operation.ty));
        self.emit_as(dest, operation, operands, targets);
        dest
    }
}
