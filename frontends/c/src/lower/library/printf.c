/* Streams, and the printf family. */

/* A stream is a number that is no address. The standard ones come first. */
static size_t __streams_opened, __closed_stream;
static size_t __stream_number(size_t position) { return 256 + 16 * position; }

static size_t __open_stream(size_t succeeds) {
    return succeeds ? __stream_number(3 + __sync_fetch_and_add(&__streams_opened, 1)) : 0;
}

/* A run chooses the one closed stream whose use is noticed. */
static void __use_stream(size_t stream, size_t closes) {
    __builtin_require("stream", stream && stream != __shared(&__closed_stream));
    if (closes && (!__shared(&__closed_stream) || __builtin_choice()))
        __atomic_store_n(&__closed_stream, stream, 5);
}

/* Writes to `stdout` and `stderr` succeed, until the program closes or replaces a descriptor of theirs. */
static size_t __is_redirected;

static int __unless_it_fails(const void *stream, int result) {
    int is_safe = (size_t)stream - __stream_number(1) <= 16 && !__shared(&__is_redirected);
    return !is_safe && __builtin_choice() ? -1 : result;
}

static int __to_stdout(int result) { return __unless_it_fails((void *)__stream_number(1), result); }

/* The first `room` characters are kept, and all are counted. */
struct __sink {
    char *to;
    size_t room, length;
};
struct __conversion {
    int is_left, has_zeros, is_alternate, width, precision;
    char sign, size, letter;
};

static size_t __kept_of(struct __sink *sink, size_t n) {
    if (sink->room == -1ul) return n;
    size_t left = sink->length < sink->room ? sink->room - sink->length : 0;
    return n < left ? n : left;
}

static void __put(struct __sink *sink, const char *text, size_t n) {
    if (sink->room) memcpy(sink->to + sink->length, text, __kept_of(sink, n));
    sink->length += n;
}

static void __repeat(struct __sink *sink, char c, size_t n) {
    if (sink->room && n) memset(sink->to + sink->length, c, __kept_of(sink, n));
    sink->length += n;
}

/* The width is filled with zeros after the prefix, or with blanks on either side. */
static void __put_field(struct __sink *sink, struct __conversion *how, const char *prefix, size_t prefixed,
                        size_t zeros, const char *text, size_t n) {
    size_t total = prefixed + zeros + n, padding = how->width && how->width > total ? how->width - total : 0;
    if (!how->is_left && !how->has_zeros) __repeat(sink, ' ', padding);
    if (prefixed) __put(sink, prefix, prefixed);
    __repeat(sink, '0', zeros + (!how->is_left && how->has_zeros ? padding : 0));
    __put(sink, text, n);
    if (how->is_left) __repeat(sink, ' ', padding);
}

static void __put_text(struct __sink *sink, struct __conversion *how, const char *text, size_t n) {
    how->has_zeros = 0;
    __put_field(sink, how, 0, 0, 0, text, n);
}

/* No test in these loops depends on the value, so a bound covers them at once. */
static void __put_integer(struct __sink *sink, struct __conversion *how, unsigned long long value,
                          char sign) {
    char letter = how->letter, digits[22], prefix[2] = {sign, letter};
    unsigned base = letter == 'o' ? 8 : (letter | 32) == 'x' ? 16 : 10, is_wide = how->size == 'q';
    unsigned most = base == 16 ? 8 << is_wide : (base == 8 ? 11 : 10) << is_wide;
    size_t n = 0, least = how->precision < 0 ? 1 : how->precision;
    unsigned long long power = 1, rest = value;
    for (unsigned i = 0; i < most; i++, power *= base) n += value >= power;
    for (unsigned i = 0; i < most && sink->room; i++, rest /= base) {
        unsigned digit = rest % base & 15;
        digits[21 - i] = base < 16 || digit < 10 ? '0' | digit : (letter & 32 | 'A') + digit - 10;
    }
    if (how->precision < 0) n += !value, least = 0;
    else how->has_zeros = 0;
    size_t zeros = least > n ? least - n : 0, has_base = how->is_alternate && base == 16 && value;
    if (how->is_alternate && base == 8 && !zeros && (value || !n)) zeros = 1;
    if (base == 16) prefix[0] = '0';
    __put_field(sink, how, prefix, base == 16 ? 2 * has_base : sign != 0, zeros, digits + 22 - n, n);
}

static void __put_real(struct __sink *sink, struct __conversion *how, double value) {
    unsigned __int128 parts[28];
    unsigned format =
        how->letter | (how->sign == '+') << 8 | (how->sign == ' ') << 9 | how->is_alternate << 10;
    int precision = how->precision, decimals = precision < 0 ? 13 : precision,
        is_fixed = (how->letter | 32) == 'f';
    if (precision > 100) __builtin_unmodelled("so high a precision");
    if (precision < 0 && (how->letter | 32) != 'a') decimals = 6;
    double size = value < 0 ? -value : value;
    int whole = !is_fixed       ? 9
                : size < 9      ? 1
                : size < 999    ? 3
                : size < 999999 ? 6
                : size < 1e9    ? 10
                : size < 1e19   ? 20
                                : 309;
    int n = __builtin_compute("printed_length", value, format, precision);
    __builtin_known(n > 0 && n <= whole + decimals + 2);
    for (int i = 0; i * 16 < (is_fixed ? 309 : 9) + decimals + 2 && sink->room; i++)
        parts[i] = __builtin_compute("printed_text", value, format, precision, i);
    size_t has_sign = how->has_zeros && (how->sign || __builtin_signbit(value));
    if (how->has_zeros && (how->letter | 32) == 'a') __builtin_unmodelled("a padded %a");
    how->has_zeros = how->has_zeros && __builtin_isfinite(value);
    __put_field(sink, how, (char *)parts, has_sign, 0, (char *)parts + has_sign, n - has_sign);
}

static int __count_at(const char *format, size_t *at) {
    unsigned count = 0;
    for (; __digit(format[*at]) < 10; ++*at) count = 10 * count + __digit(format[*at]);
    return count;
}

/* `H` stands for a char, `h` for a short, `q` for 64 bits and `L` for a long double. `*is_long` tells an `l`. */
static char __size_at(const char *format, size_t *at, int *is_long) {
    char first = format[*at];
    *is_long = first == 'l';
    if (first != 'h' && first != 'l' && first != 'q' && first != 'j' && first != 'z' && first != 't' &&
        first != 'L')
        return 0;
    if (format[++*at] == first && (first == 'h' || first == 'l')) return ++*at, first == 'h' ? 'H' : 'q';
    if (first == 'l' || first == 'z' || first == 't') return sizeof(long) == 8 ? 'q' : 0;
    return first == 'j' ? 'q' : first;
}

static void __store_integer(void *to, char size, unsigned long long value) {
    if (size == 'H') *(char *)to = value;
    else if (size == 'h') *(short *)to = value;
    else if (!size) *(int *)to = value;
    else *(long long *)to = value;
}

static void __put_wide(struct __sink *sink, struct __conversion *how, const int *text, size_t n) {
    char *narrow = __builtin_object(n);
    for (size_t i = 0; i < n; i++) {
        if (text[i] & ~127) __builtin_unmodelled("the output of a wide character beyond ASCII");
        narrow[i] = text[i];
    }
    __put_text(sink, how, narrow, n);
}

static int __format(char *to, size_t room, const char *format, __builtin_va_list rest) {
    struct __sink __out = {to, room, 0};
    for (size_t __at = 0; format[__at]; __at++) {
        if (format[__at] != '%' || format[++__at] == '%') {
            __put(&__out, format + __at, 1);
            continue;
        }
        struct __conversion __how = {.precision = -1};
        for (char flag; (flag = format[__at]) == '-' || flag == '0' || flag == '#' || flag == '+' ||
                        flag == ' ' || flag == '\'';
             __at++) {
            __how.is_left |= flag == '-', __how.has_zeros |= flag == '0', __how.is_alternate |= flag == '#';
            if (flag == '+' || (flag == ' ' && !__how.sign)) __how.sign = flag;
        }
        __how.width = format[__at] == '*' ? (__at++, __builtin_va_arg(rest, int)) : __count_at(format, &__at);
        if (__how.width < 0) __how.is_left = 1, __how.width = -(unsigned)__how.width;
        if (format[__at] == '.')
            __how.precision =
                format[++__at] == '*' ? (__at++, __builtin_va_arg(rest, int)) : __count_at(format, &__at);
        int __is_long;
        char size = __how.size = __size_at(format, &__at, &__is_long), letter = __how.letter = format[__at];
        size_t most = __how.precision < 0 ? -1ul : __how.precision;
        switch (letter) {
        case 'd':
        case 'i':
        case 'u':
        case 'o':
        case 'x':
        case 'X': {
            int is_signed = letter == 'd' || letter == 'i';
            if (size == 'q' || size == 'L') {
                unsigned long long value = __builtin_va_arg(rest, long long),
                                   is_negative = is_signed && value >> 63;
                __how.size = 'q';
                __put_integer(&__out, &__how, is_negative ? -value : value,
                              is_negative ? '-'
                              : is_signed ? __how.sign
                                          : 0);
                break;
            }
            unsigned value = __builtin_va_arg(rest, int);
            if (size == 'H') value = is_signed ? (signed char)value : value & 255;
            if (size == 'h') value = is_signed ? (short)value : value & 65535;
            int is_negative = is_signed && value >> 31;
            __put_integer(&__out, &__how, is_negative ? -value : value,
                          is_negative ? '-'
                          : is_signed ? __how.sign
                                      : 0);
            break;
        }
        case 'a':
        case 'A':
        case 'e':
        case 'E':
        case 'f':
        case 'F':
        case 'g':
        case 'G': {
            if (size != 'L') {
                __put_real(&__out, &__how, __builtin_va_arg(rest, double));
                break;
            }
            long double value = __builtin_va_arg(rest, long double);
            if ((double)value != value || (letter | 32) == 'a')
                __builtin_unmodelled("the text of a long double");
            __put_real(&__out, &__how, value);
            break;
        }
        case 'c': {
            int __wide = __builtin_va_arg(rest, int);
            if (__is_long) __put_wide(&__out, &__how, &__wide, 1);
            else __put_text(&__out, &__how, (char *)&__wide, 1);
            break;
        }
        case 's':
        case 'm': {
            const void *text = letter == 'm' ? strerror(__errno) : __builtin_va_arg(rest, void *);
            if (!text && !__builtin_checks("dereference")) text = most < 6 ? "" : "(null)", __is_long = 0;
            size_t n = __is_long ? wcsnlen(text, most) : most == -1ul ? strlen(text) : strnlen(text, most);
            if (room && n) __builtin_apart(to, __out.length + n < room ? __out.length + n : room, text, n);
            if (__is_long) __put_wide(&__out, &__how, text, n);
            else __put_text(&__out, &__how, text, n);
            break;
        }
        case 'p': {
            size_t address = __builtin_va_arg(rest, size_t);
            __how.letter = 'x', __how.is_alternate = 1, __how.size = sizeof address == 8 ? 'q' : 0;
            /* No real address has more than 47 bits. */
            if (address)
                __put_integer(&__out, &__how,
                              address >> 1 >> (sizeof address == 8 ? 46 : 31)
                                  ? address & (size_t)0xffffffffff | (size_t)0x7f0000000000
                                  : address,
                              0);
            else __put_text(&__out, &__how, "(nil)", 5);
            break;
        }
        case 'n':
            __store_integer(__builtin_va_arg(rest, void *), size, __out.length);
            break;
        default:
            __builtin_unmodelled("this conversion in a format");
        }
    }
    return __out.length;
}

int vsnprintf(char *to, size_t size, const char *format, __builtin_va_list rest) {
    unsigned length = __format(to, size ? size - 1 : 0, format, rest);
    if (size) to[length < size ? length : size - 1] = 0;
    return length;
}

int vsprintf(char *to, const char *format, __builtin_va_list rest) {
    unsigned length = __format(to, -1, format, rest);
    to[length] = 0;
    return length;
}

int vasprintf(char **to, const char *format, __builtin_va_list rest) {
    __builtin_va_list again;
    __builtin_va_copy(again, rest);
    char *text = malloc((unsigned)__format(0, 0, format, again) + 1ul);
    return text ? vsprintf(*to = text, format, rest) : -1;
}

int vprintf(const char *format, __builtin_va_list rest) { return __format(0, 0, format, rest); }

int vfprintf(void *stream, const char *format, __builtin_va_list rest) {
    __use_stream((size_t)stream, 0);
    return __unless_it_fails(stream, vprintf(format, rest));
}

int snprintf(char *to, size_t size, const char *format, ...) {
    __builtin_va_list rest;
    __builtin_va_start(rest);
    return vsnprintf(to, size, format, rest);
}

int sprintf(char *to, const char *format, ...) {
    __builtin_va_list rest;
    __builtin_va_start(rest);
    return vsprintf(to, format, rest);
}

int asprintf(char **to, const char *format, ...) {
    __builtin_va_list rest;
    __builtin_va_start(rest);
    return vasprintf(to, format, rest);
}

/* These functions have no body, since only their results matter, and few programs use those. */

static int __result_of_printf(const char *format, ...) {
    __builtin_va_list rest;
    __builtin_va_start(rest);
    return __to_stdout(vprintf(format, rest));
}

static int __result_of_fprintf(void *stream, const char *format, ...) {
    __builtin_va_list rest;
    __builtin_va_start(rest);
    return __unless_it_fails(stream, vprintf(format, rest));
}

static int __result_of_puts(const char *text) { return __to_stdout(strlen(text) + 1); }
static int __result_of_fputs(const char *text, void *stream) { return __unless_it_fails(stream, 1); }
static int __result_of_putchar(int c) { return __to_stdout(c & 255); }
static int __result_of_putc(int c, void *stream) { return __unless_it_fails(stream, c & 255); }
static int __result_of_fputc(int c, void *stream) { return __unless_it_fails(stream, c & 255); }
static int __result_of_fflush(void *stream) { return __unless_it_fails(stream ?: (void *)-1, 0); }
static int __result_of_perror(const char *text) { return 0; }
