//! C23, and the rarer parts of the language, against gcc's runs.

use super::program;

const HEADERS: &str = "#include <assert.h>\n#include <setjmp.h>\n#include <stdarg.h>\n#include <stdatomic.h>\n#include <stddef.h>\n";

/// Declarations, and statements whose assertions hold.
const HOLDING: &[(&str, &str)] = &[
    ("", "const int c = 1; assert(_Generic(&c, const int *: 1, int *: 0) && _Generic(c, int: 1));"),
    (
        "struct a { char c; _Alignas(32) int i; }; struct __attribute__((packed)) p { char c; long l; };",
        "assert(sizeof(struct a) == 64 && _Alignof(struct p) == 1 && offsetof(struct p, l) == 1);",
    ),
    (
        "#pragma pack(push, 2)\nstruct s { char c; long l; };\n#pragma pack(pop)",
        "assert(sizeof(struct s) == 10);",
    ),
    (
        "enum wide { SMALL = -1, LARGE = 1L << 40 };",
        "enum wide w = LARGE; assert(sizeof w == 8 && w >> 40 == 1);",
    ),
    (
        "int sum(int n, va_list l) { return n ? va_arg(l, int) + (int)0 * n : 0; } int f(int n, ...) { va_list l, m; va_start(l, n); va_copy(m, l); int r = sum(n, l); r += va_arg(m, int); va_end(l); return r; }",
        "assert(f(1, 4) == 8 && sizeof(va_list) == 24);",
    ),
    (
        "",
        "int *p = 0; assert(_Generic(1 ? p : (void *)0, int *: 1, default: 0) && _Generic(1 ? p : (void *)p, void *: 1, default: 0));",
    ),
    (
        "",
        "atomic_flag f = ATOMIC_FLAG_INIT; atomic_int x = 1; int e = 2; assert(!atomic_flag_test_and_set(&f) && atomic_is_lock_free(&x) && !atomic_compare_exchange_strong(&x, &e, 3) && e == 1);",
    ),
    (
        "struct list { int n, items[]; } l = { 2, { 5, 6 } }; const int c = 4; int d = c;",
        "assert(l.items[1] == 6 && d == 4);",
    ),
    (
        "",
        "unsigned long wide = 0; long r; assert(__builtin_umul_overflow(65536, 65536, (void *)&wide) && __builtin_saddl_overflow(__LONG_MAX__, 1, &r));",
    ),
    (
        "",
        "int x = 1; __asm__ volatile(\"\" : \"+r\"(x) : : \"memory\"); __asm__(\"pause\"); assert(x == 1);",
    ),
    (
        "",
        "volatile long double one = 1; assert(one + 0x1p-63L > one && (double)(one + 0x1p-63L) == 1 && sizeof one == 16);",
    ),
    (
        "jmp_buf back; void leave(int n) { if (n) leave(n - 1); longjmp(back, 0); }",
        "volatile int passes = 0; if (!setjmp(back)) passes++, leave(2); assert(passes == 1);",
    ),
    ("", "void *to[] = { &&a, &&b }; goto *to[1]; a: assert(0); b:;"),
    (
        "#include <complex.h>\nstatic double complex all[] = { 1, 2 * I }; float complex twice(float complex z) { return 2 * z; }",
        "double complex z = all[0] + all[1]; __imag__ z += 1; assert(z * ~z == 10 && cimag(twice(z)) == 6 && (int)-z == -1 && !all[0] == 0 && sizeof z == 16);",
    ),
    (
        "typedef short four __attribute__((vector_size(8)));",
        "four a = { 1, 2, 3 }, b = a * a + 1; b[3] = 7; four less = a + a < b; assert(b[2] == 10 && !less[0] && less[3] == -1 && _Alignof(four) == 8);",
    ),
    (
        "typedef unsigned short eight __attribute__((vector_size(16)));",
        "eight a = { 65535 }; assert((a * a)[0] == 1);",
    ),
    ("", "int a<:2:> = <% 1, 2 %>; assert(a<:1:> == 2);"),
    (
        "",
        "volatile double zero = 0; union { double real; long bits; } u = { zero / zero }; assert(u.bits < 0);",
    ),
];

const C23: &str = "#include <assert.h>\n#include <stddef.h>
    enum small : unsigned char { LAST = 255 };
    [[nodiscard]] static bool is_null(int *p) { return p == nullptr; }
    int main() {
        constexpr int size = 1'0 + 0b11;
        static_assert(size == 13);
        int zeros[size] = {};
        auto half = 0.5;
        typeof_unqual(size) next = size;
        assert(++next == 14 && !zeros[12] && sizeof half == 8 && sizeof(enum small) == 1 && is_null(nullptr) == END);
    }";

#[test]
fn rare_constructs_mean_what_they_do_for_gcc() {
    for (declarations, body) in HOLDING {
        let folder =
            program(&format!("{HEADERS}{declarations}\nint main(void) {{ {body} assert(END); }}"));
        assert!(folder.compile_and_run("gcc -DEND=1 p.c").status.success(), "{body}");
        assert_eq!(folder.verify("p.c -DEND=1")["verdict"], "safe", "{body}");
        assert_eq!(folder.verify("p.c -DEND=0")["verdict"], "unsafe", "{body}");
    }
}

#[test]
fn c23_is_read() {
    let folder = program(C23);
    assert_eq!(folder.verify("p.c -std=gnu2x -DEND=true")["verdict"], "safe");
    assert_eq!(folder.verify("p.c -std=gnu2x -DEND=false")["verdict"], "unsafe");
}

#[test]
fn the_compilers_flags_reach_it() {
    let folder = program(
        "#include <mine.h>\nint main(void) {\n#ifndef GONE\nassert(FIRST + SECOND == 3 && (char)-1 > 0);\n#endif\n}",
    );
    folder.write("system/mine.h", "#define FIRST 1\n");
    folder.write("early.h", "#define SECOND 2\n");
    let flags = "p.c -isystem system -include early.h -DGONE -UGONE";
    assert_eq!(folder.verify(&format!("{flags} -funsigned-char"))["verdict"], "safe");
    assert_eq!(folder.verify(flags)["verdict"], "unsafe");
}

#[test]
fn a_literal_keeps_bytes_that_are_not_utf_8() {
    let folder = program("");
    folder.write("p.c", b"int main(void) { char s[] = \"\xe91\"; assert(sizeof s == 3 && s[0] == END && s[1] == '1'); }");
    assert_eq!(folder.verify("p.c -DEND=-23")["verdict"], "safe");
    assert_eq!(folder.verify("p.c -DEND=0")["verdict"], "unsafe");
}

#[test]
fn a_long_conjunction_does_not_count_as_nesting() {
    let tests: Vec<String> = (1..5000).map(|n| format!("x != {n}")).collect();
    let text = format!("int main(void) {{ int x = END; assert({}); }}", tests.join(" && "));
    assert_eq!(program(&text).verify("p.c -DEND=0")["verdict"], "safe");
    assert_eq!(program(&text).verify("p.c -DEND=4321")["verdict"], "unsafe");
}
