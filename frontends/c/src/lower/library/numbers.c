/* Absolute values, and numbers from text. */

int abs(int x) { return x < 0 ? -x : x; }
long labs(long x) { return x < 0 ? -x : x; }
long long imaxabs(long long x) { return x < 0 ? -x : x; }
long long llabs(long long x) { return x < 0 ? -x : x; }

/* The low bits of a long, which stops at the ends of its range. */
int atoi(const char *s) {
    while (*s == ' ' || (*s >= '\t' && *s <= '\r')) s++;
    int is_negative = *s == '-';
    unsigned long most = (unsigned long)-1 / 2, value = 0;
    if (*s == '-' || *s == '+') s++;
    for (; *s >= '0' && *s <= '9'; s++) {
        if (value > most / 10 || (value == most / 10 && *s > '7' + is_negative)) {
            __fail(__ERANGE);
            return most + is_negative;
        }
        value = 10 * value + (*s - '0');
    }
    return is_negative ? -value : value;
}

static int __is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

static size_t __blanks(const char *text) {
    size_t n = 0;
    while (__is_blank(text[n])) n++;
    return n;
}

/* 36 for what is no digit in any base. */
static unsigned __digit(char c) {
    unsigned decimal = (unsigned char)c - '0', letter = ((unsigned char)c | 32) - 'a';
    return decimal < 10 ? decimal : letter < 26 ? letter + 10 : 36;
}

/* The character at `at` of a text that is cut after `width`. */
static char __within(const char *text, size_t at, size_t width) { return at < width ? text[at] : 0; }

static int __has_prefix(const char *text, size_t at, size_t width) {
    return __within(text, at, width) == '0' && (__within(text, at + 1, width) | 32) == 'x';
}

/* The integer in the first `width` characters, and in `*length` how many it takes. Its type has the
   greatest value `most`. */
static unsigned long long __integer(const char *text, size_t width, size_t *length, unsigned base,
                                    unsigned long long most, int is_signed) {
    int is_negative = *text == '-', overflows = 0;
    size_t at = is_negative || *text == '+';
    if ((!base || base == 16) && __has_prefix(text, at, width) && __digit(__within(text, at + 2, width)) < 16)
        at += 2, base = 16;
    if (!base) base = __within(text, at, width) == '0' ? 8 : 10;
    unsigned long long value = 0, limit = most + (is_signed && is_negative);
    size_t first = at;
    for (unsigned digit; (digit = __digit(__within(text, at, width))) < base; at++) {
        unsigned __int128 next = (unsigned __int128)value * base + digit;
        overflows |= next > limit;
        value = next;
    }
    *length = at > first ? at : 0;
    if (overflows) return __fail(__ERANGE), limit;
    return is_negative ? -value : value;
}

static unsigned long long __to_integer(const char *text, char **end, int base, unsigned long long most,
                                       int is_signed) {
    if (base < 0 || base == 1 || base > 36) return __fail(__EINVAL), 0;
    size_t blanks = __blanks(text), __length;
    unsigned long long value = __integer(text + blanks, -1, &__length, base, most, is_signed);
    if (end) *end = (char *)text + (__length ? blanks + __length : 0);
    return value;
}

long strtol(const char *text, char **end, int base) { return __to_integer(text, end, base, -1ul / 2, 1); }

unsigned long strtoul(const char *text, char **end, int base) {
    return __to_integer(text, end, base, -1ul, 0);
}

long long strtoll(const char *text, char **end, int base) {
    return __to_integer(text, end, base, -1ull / 2, 1);
}

unsigned long long strtoull(const char *text, char **end, int base) {
    return __to_integer(text, end, base, -1ull, 0);
}

long long strtoimax(const char *text, char **end, int base) { return strtoll(text, end, base); }
unsigned long long strtoumax(const char *text, char **end, int base) { return strtoull(text, end, base); }
long atol(const char *text) { return strtol(text, 0, 10); }
long long atoll(const char *text) { return strtoll(text, 0, 10); }

static int __spells(const char *text, size_t at, size_t width, const char *word) {
    for (size_t i = 0; word[i]; i++)
        if ((__within(text, at + i, width) | 32) != word[i]) return 0;
    return 1;
}

/* The exponent at `*at`, if one with this letter stands there. It saturates far past every format. */
static int __exponent(const char *text, size_t *at, size_t width, char letter) {
    if ((__within(text, *at, width) | 32) != letter) return 0;
    char sign = __within(text, *at + 1, width);
    size_t next = *at + 1 + (sign == '-' || sign == '+');
    unsigned value = 0;
    for (unsigned digit; (digit = __digit(__within(text, next, width))) < 10; *at = ++next)
        value = value < 1 << 20 ? 10 * value + digit : value;
    return sign == '-' ? -value : value;
}

/* The same as __integer for a double, or for a float if `is_single`. */
static double __floating(const char *text, size_t width, size_t *length, int is_single) {
    double sign = *text == '-' ? -1 : 1;
    size_t __at = *text == '-' || *text == '+';
    if (__spells(text, __at, width, "inf")) {
        *length = __at + (__spells(text, __at, width, "infinity") ? 8 : 3);
        return sign < 0 ? -__builtin_inf() : __builtin_inf();
    } else if (__spells(text, __at, width, "nan")) {
        if (__within(text, __at + 3, width) == '(') __builtin_unmodelled("the payload of a NaN");
        *length = __at + 3;
        return sign < 0 ? -__builtin_nan("") : __builtin_nan("");
    }
    int is_hex = __has_prefix(text, __at, width) &&
                 __digit(__within(text, __at + 2 + (__within(text, __at + 2, width) == '.'), width)) < 16;
    unsigned base = is_hex ? 16 : 10, scale = 0, has_point = 0, has_digit = 0;
    unsigned __int128 digits = 0;
    for (__at += 2 * is_hex;; __at++) {
        char c = __within(text, __at, width);
        int is_point = c == '.' && !has_point;
        if (!is_point && __digit(c) >= base) break;
        has_point |= is_point, has_digit |= !is_point;
        if (is_point) continue;
        if (digits >> 120 && c != '0') __builtin_unmodelled("a number with so many digits");
        scale += (digits >> 120 != 0) - has_point;
        digits = digits >> 120 ? digits : (is_hex ? digits << 4 : digits * 10) + __digit(c);
    }
    if (!has_digit) return *length = 0;
    int exponent = (is_hex ? 4 * scale : scale) + __exponent(text, &__at, width, is_hex ? 'p' : 'e');
    *length = __at;
    double value = is_single ? __builtin_compute("strtof", digits, exponent, is_hex)
                             : __builtin_compute("strtod", digits, exponent, is_hex);
    __builtin_known(value >= 0 && (digits || !value));
    if (__builtin_isinf(value) || (digits && value < (is_single ? 0x1p-126 : 0x1p-1022))) __fail(__ERANGE);
    return sign < 0 ? -value : value;
}

static double __to_real(const char *text, char **end, int is_single) {
    size_t blanks = __blanks(text), __length;
    double value = __floating(text + blanks, -1, &__length, is_single);
    if (end) *end = (char *)text + (__length ? blanks + __length : 0);
    return value;
}

double strtod(const char *text, char **end) { return __to_real(text, end, 0); }
float strtof(const char *text, char **end) { return __to_real(text, end, 1); }
double atof(const char *text) { return strtod(text, 0); }
