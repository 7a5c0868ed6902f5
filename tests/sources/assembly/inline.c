/* Inline assembly as C programs write it. It prints the same whoever compiles it. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef int lanes __attribute__((vector_size(16)));
#define SHOW(value) printf("%s: %lld\n", #value, (long long)(value))

__asm__(".macro triple r\n lea (\\r,\\r,2), \\r\n.endm\n"
        ".set ANSWER, 42\n"
        ".text\n.globl from_module\n.type from_module,@function\n"
        "from_module: jmp only_named_in_assembly\n"
        ".data\nmodule_local: .long 17\n.text");
int from_module(int);
extern int module_local __attribute__((visibility("hidden")));
__attribute__((used)) static int only_named_in_assembly(int x) { return x + 1; }

static int table[4] = {10, 20, 30, 40};
static __thread int own = 5;
static volatile int opaque = 3;

__attribute__((naked)) static long naked_sum(long a, long b) { __asm__("lea (%rdi,%rsi), %rax; ret"); }

static int jumps(int x) {
  int out = 0;
  __asm__ goto("mov $7, %0; cmp $1, %1; je %l[one]; mov $8, %0; jg %l[many]; mov $9, %0" : "=&r"(out) : "r"(x) : "cc" : one, many);
  return out;
one:
  return out + 100;
many:
  return out + 200 + x;
}

static int jumps_in_a_loop(int n) {
  int sum = 0;
again:
  sum += n--;
  __asm__ goto("test %0, %0; jnz %l1" : : "r"(n) : "cc" : again);
  return sum;
}

static int through_a_table(void) {
  __asm__ goto("lea 1f(%%rip), %%rax; movslq (%%rax), %%rcx; add %%rcx, %%rax; jmp *%%rax\n"
               ".pushsection .rodata.targets, \"a\"\n.balign 4\n1: .long %l0 - .\n.popsection" : : : "rax", "rcx" : there);
  return 0;
there:
  return 1;
}

static long crowded(long *v) {
  long a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6], h = v[7], i = v[8], j = v[9], k = v[10],
       l = v[11], m = v[12], n = v[13], extra = 1000;
  __asm__("add %1,%0; add %2,%1; add %3,%2; add %5,%4; add %7,%6; add %9,%8; add %11,%10; add %13,%12; add %14,%13"
          : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+r"(h), "+r"(i), "+r"(j), "+r"(k), "+r"(l), "+r"(m), "+r"(n)
          : "m"(extra));
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k + 12 * l + 13 * m + 14 * n + v[0];
}

/* As SystemTap's probes do it. */
#define ONCE(value) \
  __asm__(".ifndef once\n.pushsection .rodata.once, \"a\"\nonce: .quad 12\n.popsection\n.endif\nmov once(%%rip), %0" : "=r"(value))

static long over_aligned(int count) {
  _Alignas(64) long aligned = 5;
  volatile char variable[count];
  long twelve;
  ONCE(twelve);
  variable[0] = 1;
  __asm__("add %1, %0" : "+m"(aligned) : "r"(twelve));
  return aligned + variable[0];
}

static void double_words(void) {
  unsigned __int128 sum = ~0ull, kept = (unsigned __int128)opaque << 64 | 9;
  __asm__("add $3, %%rax; adc $0, %%rdx" : "+A"(sum));
  __asm__("inc %0" : "+r"(kept));
  __asm__("" : "+m,r"(kept) : "r,m"(sum) : "memory");
  __asm__("pshufd $0x4e, %0, %0" : "+x"(kept));
  SHOW(sum), SHOW(sum >> 64), SHOW(kept), SHOW(kept >> 64);
}

int main(void) {
  long x = opaque, y;
  __asm__("triple %0; add $ANSWER, %0" : "+r"(x));
  SHOW(x);
  SHOW(from_module(1));
  SHOW(module_local);
  SHOW(naked_sum(20, 22));

  uint64_t low, high;
  __asm__("mulq %3" : "=a"(low), "=d"(high) : "%0"(~0ull), "rm"(x) : "cc");
  SHOW(low), SHOW(high);
  __asm__("mov %1, %0; add %2, %0; add %1, %0" : "=&r"(y) : "r"(x), "ir"(5L));
  SHOW(y);
  unsigned short halves = 0x1234;
  __asm__("xchg %b0, %h0" : "+Q"(halves));
  SHOW(halves);
  __asm__("movzwl %w1, %k0; lea %c2(%0), %q0; sub $%n2, %0; shl %3, %0" : "=r"(y) : "r"(0x10005L), "i"(6), "J"(2));
  SHOW(y);

  int counter = 1, pair[4] = {1, 2, 3, 4};
  _Bool zero;
  int carry;
  __asm__("lock; decl %0" : "+m"(counter), "=@ccz"(zero), "=@ccnc"(carry));
  SHOW(counter), SHOW(zero), SHOW(carry);
  __asm__("mov %1, %k0; add %H1, %k0; add %2, %k0; add %3, %k0; add %4, %k0" : "=&r"(y) : "o"(pair[0]), "m"(table[2]), "m"(table[opaque]), "m"(own));
  SHOW(y);
  __asm__("pushq $0; movl %1, %k0; pop %%rcx" : "=r"(y) : "m"(pair[3]) : "rcx");
  SHOW(y);
  __asm__("lea %a1, %0" : "=r"(y) : "r"(&pair[2]));
  SHOW(*(int *)y);
  __asm__("lea %c1(%%rip), %0" : "=r"(y) : "i"(&table[1]));
  SHOW(*(int *)y);
  __asm__("incl %0" : "+rm"(counter));
  __asm__("addl %1, %0" : "+r,m"(counter) : "m,r"(pair[1]));
  __asm__("" : "+m,r"(pair) : : "memory");
  SHOW(counter);

  char copy[8], *to = copy;
  const char *from = "string";
  size_t count = 7;
  __asm__("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
  puts(copy);
  register long r10 __asm__("r10") = 11;
  register long stack __asm__("rsp");
  __asm__("lea 1(%%r10), %0" : "=b"(y), "+r"(stack) : "r"(r10));
  SHOW(y);

  double real = 2.25, root;
  float single = 1.5f;
  lanes vector = {1, 2, 3, 4};
  __asm__("sqrtsd %1, %0" : "=x"(root) : "xm"(real));
  __asm__("xor $0x80000000, %0" : "+r"(single));
  __asm__("paddd %0, %0; pshufd %1, %0, %0" : "+x"(vector) : "i"(0x1b));
  __asm__("psllq $4, %0" : "+x"(x));
  printf("%g %g %d %d %ld\n", root, single, vector[0], vector[3], x);

  long double wide = 16, sine, cosine, scaled;
  __asm__("fsqrt" : "+t"(wide));
  __asm__("fsincos" : "=t"(cosine), "=u"(sine) : "0"(0.0L));
  for (int round = 0; round < 10; round++) {
    __asm__("fscale" : "=t"(scaled) : "0"(wide), "u"(3.0L));
    __asm__("fyl2x" : "=t"(root) : "0"(8.0), "u"(2.0) : "st(1)");
    __asm__("fistpl %0" : "=m"(counter) : "t"(real) : "st");
    __asm__("fadd %2, %0" : "=&t"(single) : "0"(1.0f), "f"(wide));
  }
  printf("%Lg %Lg %Lg %Lg %g %d %g\n", wide, sine, cosine, scaled, root, counter, single);

  __asm__("xor %k0, %k0\nloop%=: inc %0; cmp $5, %0; jne loop%=\n.p2align 4\n{add $1, %0|add %0, 1}" : "=r"(y));
  SHOW(y);
  __asm__(".intel_syntax noprefix\nmov eax, 9\n.att_syntax" : "=a"(counter));
  SHOW(counter);
  __asm__ volatile("push %%rbx\n.cfi_remember_state\nxor %%ebx, %%ebx\npop %%rbx\n.cfi_restore_state" : : : "r12", "r13", "xmm7");

  long values[14];
  for (int index = 0; index < 14; index++) values[index] = index * opaque;
  SHOW(crowded(values));
  SHOW(jumps(0)), SHOW(jumps(1)), SHOW(jumps(opaque));
  SHOW(jumps_in_a_loop(opaque));
  SHOW(through_a_table());
  SHOW(over_aligned(opaque));
  ONCE(y);
  SHOW(y);
  double_words();
  return 0;
}
