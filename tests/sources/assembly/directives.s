# Sections, symbols, data, macros and unwind tables.
	.text
	.globl	entry
	.type	entry, @function
	.p2align 4
entry:
	.cfi_startproc
	.cfi_personality 0x9b, personality_pointer
	.cfi_lsda 0x1b, .Lcall_sites
	pushq	%rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbp, 0
	movq	%rsp, %rbp
	.cfi_def_cfa_register rbp
	.cfi_remember_state
	.cfi_def_cfa %rsp, 24
	.cfi_offset 3, -24
	.cfi_register %r12, %rax
	.cfi_undefined %r13
	.cfi_same_value %r14
	.cfi_escape 0x2e, 0x10
	nop
	.cfi_restore_state
	popq	%rbp
	ret
	.cfi_endproc
	.size	entry, . - entry

	.weak	fallback, missing
	.hidden	fallback
	.type	fallback, STT_FUNC
	.set	fallback, entry
	.protected chooser
	.global	chooser
	.type	chooser, %gnu_indirect_function
chooser: call fallback; call missing // two statements and a comment
	.symver	entry, entry@@VERSION_2
	.symver	old_copy, memcpy@GLIBC_2.2.5
	call	old_copy@PLT

	.pushsection .rodata.tables, "a", @progbits
.Lcall_sites:
	.byte	1, -1, 'a', '\n', 0x7f, 0b101, 017
	.short	1 + 2 * 3, (1 + 2) * 3, 1 | 2 + 4, 7 % 4, ~0, -8 / 2, 1 << 4 >> 1
	.long	2 > 1, 2 < 1, !0, 1 && 2, 0 || 0, 3 == 3, 3 != 3, 6 ^ 3, 6 & 3
	.balign	8, 0xaa
	.quad	entry + 8, 0xffffffffffffffff, 3f - 2f
	.long	entry - ., missing - . + 4, missing@PLT - ., missing@GOTPCREL
2:	.octa	0x0102030405060708090a0b0c0d0e0f10
	.float	1.5, -0.25
	.double	1e100
	.ascii	"a;b#c\t\"\\\101\x41"
	.asciz	"one", "two"
	.uleb128 300, 3f - 2b
	.sleb128 -300
	.zero	3
	.skip	2, 7
	.fill	2, 4, 0x01020304
	.skip	(4f - 3f) * 2, 1
	.p2align 4,, 3
	.org	0x100
3:	.byte	0
4:
	.popsection

	.section .rodata.str1.1, "aMS", @progbits, 1
.Lgreeting:
	.string	"hello"
	.previous
	leaq	.Lgreeting(%rip), %rax

	.data
	.globl	"a name", limit
"a name": .long 5
	limit = 64
	.equ	counter, 0
	.rept	3
	.long	counter
	.set	counter, counter + 1
	.endr
	.irp	value, 1, 2, 3
	.byte	\value
	.endr
	.irpc	digit, 456
	.byte	\digit
	.endr
	.macro	pair first:req, second=9, rest:vararg
label_\first\()_end: .byte \first, \second
	.ifnb	\rest
	.byte	\rest
	.endif
	.endm
	pair	1
	pair	2 3, 4, 5
	pair	second=7, first=6
	.macro	count_down n
	.if	\n == 0
	.exitm
	.elseif	\n & 1
	.byte	\n
	.else
	.short	\n
	.endif
	count_down (\n-1)
	.endm
	count_down 4
	.purgem	count_down
	.ifdef	counter
	.ifndef	nothing
	.ifc	a,a
	.byte	1
	.endif
	.endif
	.endif
	.subsection 1
	.byte	0xbb
	.subsection 0
	.byte	0xaa

	.section .tbss, "awT", @nobits
own:	.zero	8
	.section .data.shared, "awG", @progbits, shared, comdat
	.weak	shared
shared:	.quad	own@DTPOFF
	.section .init_array.5, "aw"
	.quad	entry
	.section .note.example, "a", @note
	.long	0, 0, 1
	.comm	tentative, 24, 8
	.local	private_block
	.comm	private_block, 40, 16
	.lcomm	small_block, 3
