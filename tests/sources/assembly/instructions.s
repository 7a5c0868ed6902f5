# Spellings that disassemblers do not print, jumps, and every kind of reference.
	.text
start:
	MOVL	%EAX, %EBX
	mov	$1, %eax
	movq	$-1, %rax
	movq	$0x100000000, %rax
	movabs	$1, %rcx
	movabsq	0x1122334455667788, %rax
	andl	$0xfffffff0, %eax
	addw	$1, %ax
	addl	$1000, %eax
	sall	%eax
	shlq	$1, (%rdi)
	shld	%rax, %rbx
	imul	$10, %ecx
	test	(%rdi), %eax
	xchg	(%rdi), %eax
	xchg	%eax, %eax
	movzbl	%al, %eax
	movzwq	(%rdi), %rax
	movslq	%eax, %rax
	movsbw	(%rdi), %ax
	movd	%rax, %xmm0
	cltq; cqto; cwtl
	setz	%al
	setnaeb	(%rdi)
	cmovncq	%rax, %rbx
	bt	$3, (%rdi)
	crc32b	(%rdi), %eax
	cvtsi2sdq (%rdi), %xmm0
	lock; xaddl %eax, (%rdi)
	lock cmpxchg16b (%rdi)
	rep movsb
	rep; stosl
	repne scasb
	rep; nop
	pushf; popfq
	push	$1
	pushq	(%rax)
	int	$3
	inb	(%dx), %al
	outl	%eax, $0x80
	enter	$8, $0
	fxsaveq	(%rdi)
	fldt	8(%rsp)
	fildll	(%rdi)
	fistps	(%rdi)
	fsubp
	fdivrp	%st, %st(2)
	fsub	%st, %st(1)
	fsub	%st(1), %st
	fxch
	fnstsw
	cmpltps	%xmm1, %xmm0
	vcmpngt_uqpd %ymm2, %ymm1, %ymm0
	pclmulhqlqdq %xmm1, %xmm0
	pblendvb %xmm0, %xmm1, %xmm2
	vcvtpd2psy (%rdi), %xmm0
	vaddps	64(%rdi){1to16}, %zmm1, %zmm0 {%k1}{z}
	vaddpd	{rz-sae}, %zmm2, %zmm1, %zmm0
	{vex} vpdpbusd %ymm2, %ymm1, %ymm0
	{disp32} movl 4(%rdi), %eax
	mov	%fs:0x28, %rax
	lea	(,%rax,8), %rbx
	lea	(4 + 4)(%rbp,%rax), %rbx
	mov	(%eax), %ebx
	movl	$2f - 1f, %eax
1:	jz	2f
	jmp	1b
	loop	1b
	jrcxz	2f
	.skip	118, 0x90
	jnae	1b
2:	jmp	elsewhere
	call	elsewhere@PLT
	call	*elsewhere@GOTPCREL(%rip)
	call	start
	notrack jmp *%rax
	jmp	*table(,%rax,8)
	movl	$table + 4, %eax
	movq	$table, %rax
	movabs	$table, %rax
	cmpl	$7, table(%rip)
	movq	table@GOTPCREL(%rip), %rax
	movq	%fs:local@tpoff, %rax
	movq	local@gottpoff(%rip), %rax
	data16 leaq local@tlsgd(%rip), %rdi
	leaq	local@dtpoff(%rax), %rax
	leaq	local@tlsdesc(%rip), %rax
	call	*local@tlscall(%rax)
	leaq	1b(%rip), %rax

	.intel_syntax noprefix
	mov	rax, qword ptr [rdi + 8*rsi - 16]
	mov	eax, dword ptr fs:[0]
	mov	rax, [rip + table + 8]
	mov	rax, qword ptr [rip + table@GOTPCREL]
	lea	rax, [rax + rsp]
	mov	ecx, table[rax*4]
	mov	byte ptr [rdi], 0xFF
	mov	eax, offset table
	mov	eax, 1 shl 4 or 1
	movsxd	rax, ecx
	movzx	eax, word ptr [rdi]
	fsubp	st(1), st
	rep movsq
	stos	dword ptr es:[rdi], eax
	call	elsewhere
	call	qword ptr [rax]
	jne	3f
3:	vmovdqu32 zmm0 {k1} {z}, zmmword ptr [rdi]
	vpaddd	zmm0, zmm1, dword ptr [rdi]{1to16}
	.att_syntax
	ret
