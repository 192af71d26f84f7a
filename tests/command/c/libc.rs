//! What is known of the C library, and what is said where little is.

use super::program;

const HEADERS: &str = "#define _GNU_SOURCE\n#include <arpa/inet.h>\n#include <assert.h>\n#include <ctype.h>\n#include <err.h>\n\
                       #include <errno.h>\n#include <pthread.h>\n#include <semaphore.h>\n#include <signal.h>\n#include <stdarg.h>\n\
                       #include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <sys/stat.h>\n#include <sys/uio.h>\n\
                       #include <sys/syscall.h>\n#include <time.h>\n#include <unistd.h>\n#include <wchar.h>\n";
const MEMORY: &str = "--checks assertion,dereference,const-write";

fn verdict(body: &str, flags: &str) -> serde_json::Value {
    program(&format!("{HEADERS}int main() {{ {body} }}")).verify(&format!("p.c {flags}"))["verdict"]
        .clone()
}

#[test]
fn results_are_as_the_standards_allow_and_no_narrower() {
    for (body, flags, expected) in [
        ("assert(rand() >= 0 && random() >= 0);", "", "safe"),
        ("assert(rand() != RAND_MAX);", "", "unsafe"),
        ("int c = getchar(); assert(c >= EOF && c < 256);", "", "safe"),
        ("assert(fgetc(stdin) != EOF || getc(stdin) != 255);", "", "unsafe"),
        ("char b[8]; int n = read(0, b, 7); if (n > 0) b[n] = 0;", MEMORY, "safe"),
        ("char b[8]; int n = read(0, b, 8); if (n > 0) b[n] = 0;", MEMORY, "unsafe"),
        ("char b[8]; b[read(0, b, 7)] = 0;", MEMORY, "unsafe"),
        ("char b[8] = {0}; fread(b, 2, 3, stdin); assert(!b[6]);", "", "safe"),
        ("char b[8] = {0}; fread(b, 2, 3, stdin); assert(!b[5]);", "", "unsafe"),
        ("char b[8], *s = fgets(b, 8, stdin); if (s) assert(strlen(s) < 8);", MEMORY, "safe"),
        ("char b[8]; if (fgets(b, 8, stdin)) assert(strlen(b) < 7);", "", "unsafe"),
        ("char b[4]; snprintf(b, 4, \"%d\", rand()); return strlen(b);", MEMORY, "safe"),
        ("char b[4]; write(1, b, 4); fwrite(\"ab\", 1, 3, stdout);", MEMORY, "safe"),
        ("char b[4]; write(1, b, 5);", MEMORY, "unsafe"),
        ("struct { char a[2], b; } s = {0}; read(0, s.a, sizeof s); assert(!s.b);", "", "unsafe"),
        (
            "struct { int n; char t[1]; } *s = calloc(1, 16); gethostname(s->t, 8); assert(!s->t[2]);",
            "",
            "unsafe",
        ),
        (
            "struct sockaddr a = {0}; socklen_t n = 16; accept(0, &a, &n); assert(!a.sa_family);",
            "",
            "unsafe",
        ),
        ("struct sockaddr a = {0}; bind(0, &a, 16); assert(!a.sa_family);", "", "safe"),
        (
            "char b[4] = {0}; assert(!fgets(b, -1, stdin) && !b[0] && !fread(b, 0, 4, stdin));",
            MEMORY,
            "safe",
        ),
        ("fgetc(fopen(\"a\", \"r\"));", MEMORY, "unsafe"),
        (
            "FILE *f = fopen(\"a\", \"r\"); if (f) fgetc(f); fflush(0); fputs(\"a\", stderr);",
            MEMORY,
            "safe",
        ),
        (
            "char b[9] = {0}, *p = b; size_t n = 9; getline(&p, &n, stdin); assert(!b[0]);",
            "",
            "unsafe",
        ),
        ("fwrite(\"ab\", 2, 2, stdout);", MEMORY, "unsafe"),
        (
            "char b = 0; struct iovec v = { &b, 1 }; readv(0, &v, 1); assert(!b);",
            "--unwind 1",
            "unknown",
        ),
        (
            "char *v[] = { \"a\", \"-x\", 0 }; optind = 1; getopt(2, v, \"x\"); assert(optind == 1);",
            "--unwind 1",
            "unknown",
        ),
    ] {
        assert_eq!(verdict(body, flags), expected, "{body}");
    }
}

#[test]
fn splitting_strings_agrees_with_the_real_library() {
    let body = r#"char a[] = ",x,,yz;", b[] = "x,,y", *rest = b;
        assert(strtok(a, ",") == a + 1 && !a[2] && strtok(0, ";,") == a + 4 && !a[6] && !strtok(0, ","));
        assert(strsep(&rest, ",") == b && !*strsep(&rest, ",") && *strsep(&rest, ",") == 'y' && !rest);
        assert(!strsep(&rest, ",") && strspn("aab", "a") == 2 && strcspn("ab", "") == 2 && !strpbrk("a", "b"));
        assert(htons(1) == 256 && ntohl(0x01020304) == 0x04030201);"#;
    let folder = program(&format!("{HEADERS}int main() {{ {body} }}"));
    assert!(folder.compile_and_run("cc p.c").status.success());
    assert_eq!(verdict(body, MEMORY), "safe");
    assert_eq!(verdict(&format!("{body} assert(!a[3]);"), ""), "unsafe");
}

#[test]
fn results_at_the_edges_agree_with_the_real_library() {
    for body in [
        "volatile int c = -61; assert(tolower(c) == 195 && toupper(c) == 195 && tolower(c + 60) == EOF);",
        r#"assert(atoi("-2147483648") == -2147483647 - 1 && atoi("9223372036854775808") == -1 && !atoi("-9223372036854775809"));"#,
        r#"assert(atoi("9223372036854775806") == -2 && atoi("-9223372036854775807") == 1);"#,
        "volatile int n = -7; div_t d = div(n, 2); assert(d.quot == -3 && d.rem == -1 && ldiv(n, -2).quot == 3);",
        "void *p; assert(posix_memalign(&p, 4, 8) == EINVAL && posix_memalign(&p, 24, 8) == EINVAL);",
        r#"char a[2][2] = { "a", "b" }; bzero(a[0], 4); assert(!a[1][0] && stpcpy(a[0], "c") == a[0] + 1);"#,
        r#"assert(!strcasecmp("aB", "Ab") && strcasecmp("a", "B") < 0 && !strncasecmp("ab", "Ac", 1));"#,
        "pthread_attr_t a; pthread_attr_init(&a); assert(pthread_attr_setstacksize(&a, 4096) == EINVAL);
         assert(pthread_attr_setdetachstate(&a, 2) == EINVAL && pthread_attr_setscope(&a, 1) == ENOTSUP);
         pthread_mutexattr_t m; pthread_mutexattr_init(&m); assert(pthread_mutexattr_settype(&m, 9) == EINVAL);",
        "struct timespec t = { 0, 1000000000 }; pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER; pthread_cond_t c = PTHREAD_COND_INITIALIZER;
         assert(!pthread_mutex_timedlock(&m, &t) && pthread_mutex_timedlock(&m, &t) == EINVAL && pthread_cond_timedwait(&c, &m, &t) == EINVAL);
         sem_t s; sem_init(&s, 0, 1); assert(sem_timedwait(&s, &t) && errno == EINVAL);
         pthread_rwlock_t l = PTHREAD_RWLOCK_INITIALIZER; assert(pthread_rwlock_timedrdlock(&l, &t) == EINVAL);
         clock_gettime(CLOCK_REALTIME, &t); assert(pthread_cond_timedwait(&c, &m, &t) != EINVAL);",
        "pthread_mutex_t m = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP; pthread_cond_t c = PTHREAD_COND_INITIALIZER;
         assert(pthread_cond_wait(&c, &m) == EPERM);",
        r#"char b[3]; assert(isascii(5) && toascii(200) == 72 && stpncpy(b, "a", 3) == b + 1 && !bcmp(b, "a\0", 3));"#,
        r#"char b[4]; assert(pwrite(1, "a", 1, 0) <= 1 && recvfrom(-1, b, 4, 0, 0, 0) <= 4 && !fwrite("a", 0, 1, stdout));"#,
        r#"int a[2] = { 1, 1 }; sscanf("5", "%d", &a[0]); assert(a[1] == 1);"#,
        r#"char s[] = "a"; warnx("%s", s); signal(SIGPIPE, SIG_IGN); assert(*s == 'a');"#,
        r#"char s[] = "12x", *end; strtol(s, &end, 10); assert(*end || end == s + 3);"#,
        r#"char s[4]; if (sscanf("abcd", "%3s", s) == 1) assert(strlen(s) < 4);"#,
    ] {
        let folder = program(&format!("{HEADERS}int main() {{ {body} }}"));
        assert!(folder.compile_and_run("cc p.c").status.success(), "{body}");
        assert_eq!(verdict(body, MEMORY), "safe", "{body}");
        assert_eq!(verdict(&format!("{body} assert(0);"), ""), "unsafe", "{body}");
    }
}

#[test]
fn what_fails_with_the_real_library_is_never_safe() {
    let helpers = "int order(const void *a, const void *b) { assert(0); }
        void say(char *f, ...) { va_list l; va_start(l, f); vprintf(f, l); }
        void scan(char *f, ...) { va_list l; va_start(l, f); vsscanf(\"0\", f, l); }";
    for (body, flags, expected) in [
        (
            r#"int x = 1, (*f)(const char *, const char *, ...) = sscanf; f("0", "%d", &x); assert(x);"#,
            "",
            "unsafe",
        ),
        (r#"int x = 1; scan("%d", &x); assert(x);"#, "", "unsafe"),
        (r#"int x = 1; sscanf("0", "%d", (const int *)&x); assert(x);"#, "", "unsafe"),
        (r#"char *s = strdup("a"); free(s); say("%s", s);"#, MEMORY, "unsafe"),
        (r#"say("%d", 1); assert(0);"#, MEMORY, "unsafe"),
        ("int a[2] = { 0 }; qsort(a, 2, 4, (void *)order);", "", "unsafe"),
        (
            r#"char s[] = "a,b", *p = s, *v, *none[] = { 0 }; getsubopt(&p, none, &v); assert(s[1]);"#,
            "",
            "unknown",
        ),
        (
            r#"char b[64] = ""; setvbuf(stdout, b, _IOFBF, 64); puts("a"); puts("a"); assert(!*b);"#,
            "",
            "unknown",
        ),
        (
            r#"char **old = environ; setenv("NEW_NAME", "", 1); assert(old == environ);"#,
            "",
            "unknown",
        ),
        (r#"char b[4096] = ""; syscall(SYS_getcwd, (long)b, 4096); assert(!*b);"#, "", "unknown"),
        (r#"static char b[4096]; syscall(SYS_getcwd, (long)b, 4096); assert(!*b);"#, "", "unknown"),
        (
            r#"char s[] = "a,b", *p = s, *v, *none[] = { 0 }; getsubopt((void *)&p, (void *)none, (void *)&v); assert(s[1]);"#,
            "",
            "unknown",
        ),
        (r#"char *end = 0; strtol("1", &end, 1); assert(end);"#, "", "unsafe"),
        ("assert_perror(1);", "", "unsafe"),
        ("volatile int z = 0; return div(1, z).rem + 1;", "", "unsafe"),
        ("struct { int in, out; } s = { 0 }; pipe(&s.in); assert(!s.out);", "", "unsafe"),
        (r#"char a[2][4] = { 0 }; strxfrm(a[0], "abcde", 8); assert(!a[1][0]);"#, "", "unknown"),
        (r#"strtol(getenv("NO_SUCH_NAME"), 0, 10);"#, MEMORY, "unsafe"),
        (r#"struct stat *s = malloc(sizeof s); stat("/", s);"#, MEMORY, "unsafe"),
        (
            r#"char a[4] = "abc"; volatile int n = 8; volatile int r = memcmp(a, "bcdefghi", n);"#,
            MEMORY,
            "unsafe",
        ),
        ("char b[4]; time_t t = 0; ctime_r(&t, b);", MEMORY, "unknown"),
        (r#"strerror(1)[0] = 0;"#, MEMORY, "unsafe"),
    ] {
        let folder = program(&format!("{HEADERS}{helpers} int main() {{ {body} }}"));
        let sanitiser = if flags == MEMORY { "-fsanitize=address" } else { "" };
        let real = folder.compile_and_run(&format!("cc -w {sanitiser} p.c"));
        assert!(!real.status.success(), "{body}");
        assert_eq!(
            folder.verify(&format!("p.c --unwind 9 {flags}"))["verdict"],
            expected,
            "{body}"
        );
    }
}

#[test]
fn a_time_has_the_layout_that_the_headers_give_it() {
    let folder = program(&format!(
        "{HEADERS}int main() {{ sem_t s; sem_init(&s, 0, 1); struct timespec t = {{ 0, 1000000000 }};
         assert(sem_timedwait(&s, &t)); clock_gettime(0, &t); t.tv_sec = -1; assert(!sem_timedwait(&s, &t)); assert(END); }}"
    ));
    for macros in ["", "-D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64"] {
        assert!(folder.compile_and_run(&format!("cc -m32 -DEND=1 {macros} p.c")).status.success());
        for (end, expected) in [(1, "safe"), (0, "unsafe")] {
            let result = folder.verify(&format!("p.c --data-model ILP32 -DEND={end} {macros}"));
            assert_eq!(result["verdict"], expected, "{macros}");
        }
    }
}

#[test]
fn a_header_has_no_better_definition_and_a_format_needs_its_arguments() {
    assert_eq!(verdict("assert(atoi(\"12\") == 12);", "-D__OPTIMIZE__"), "safe");
    assert_eq!(verdict("int x; scanf(\"%d %d\", &x);", "--unwind 1"), "unknown");
    assert_eq!(verdict("printf(\"%d %s\", 1);", ""), "unsafe");
}

#[test]
fn a_call_in_a_thread_races_only_where_it_reaches() {
    let threads = |call: &str| {
        let text = format!(
            "{HEADERS}struct timespec t[2]; wchar_t w[2]; void *f(void *p) {{ {call}; return p; }}
             int main() {{ pthread_t h; pthread_create(&h, 0, f, 0); t[1].tv_sec = w[0] = 1; }}"
        );
        program(&text).verify("p.c --datarace --unwind 3")["verdict"].clone()
    };
    assert_eq!(threads("clock_gettime(0, &t[0])"), "safe");
    assert_eq!(threads("clock_gettime(0, &t[1])"), "unsafe");
    assert_eq!(threads("nanosleep(&t[1], 0)"), "unsafe");
    assert_eq!(threads("wcslen(w)"), "unsafe");
}

#[test]
fn a_call_through_a_pointer_fails_at_the_call() {
    let folder = program("#include <stdio.h>\nint main() { int (*f)(FILE *) = fclose;\nf(0); }");
    let place = &folder.verify(&format!("p.c {MEMORY}"))["failure"]["location"];
    assert_eq!((&place["file"], &place["line"]), (&"p.c".into(), &3.into()));
}

#[test]
fn the_library_does_not_call_the_functions_that_replace_its_own() {
    let text = "char *strcpy(char *, const char *); unsigned long strlen(const char *s) { return 1; }
        int main() { char d[4] = {0}; strcpy(d, \"abc\"); assert(strlen(d) == 1); assert(d[2] == LAST); }";
    assert_eq!(program(text).verify("p.c -DLAST=99")["verdict"], "safe");
    assert_eq!(program(text).verify("p.c -DLAST=0")["verdict"], "unsafe");
}

#[test]
fn a_function_that_only_has_the_name_returns_anything() {
    let folder = program(
        "int read(int, int, int), rand(int); int main() { assert(read(0, 0, 1) < 2 || rand(1) >= 0); }",
    );
    assert_eq!(folder.verify("p.c")["verdict"], "unsafe");
    for text in [
        "int rand(void) asm(\"getchar\"); int main() { assert(rand() >= 0); }",
        "void warn(char *, int *); int main() { int x = 0; warn(\"\", &x); assert(!x); }",
    ] {
        assert_eq!(program(text).verify("p.c")["verdict"], "unsafe", "{text}");
    }
}

#[test]
fn a_parallel_region_allows_no_proof() {
    let parallel = program("int main() {\n#pragma omp parallel\n;}").verify("p.c");
    assert!(parallel["reason"].as_str().unwrap().contains("OpenMP"), "{parallel}");
}
