/* sscanf, and getline. */

/* Whether the set from `first` to `end` of a format has `c`. */
static int __is_in_set(const char *format, size_t first, size_t end, unsigned char c) {
    int is_negated = format[first] == '^', is_found = 0;
    for (size_t i = first += is_negated; i < end; i++) {
        unsigned char low = format[i - 1], high = format[i + 1];
        if (format[i] == '-' && i > first && i + 1 < end && low <= high) is_found |= low <= c && c <= high;
        else is_found |= (unsigned char)format[i] == c;
    }
    return is_found != is_negated;
}

int vsscanf(const char *text, const char *format, __builtin_va_list rest) {
    size_t next = 0;
    int stored = 0;
    __read_string(text);
    for (size_t __at = 0; format[__at]; __at++) {
        if (__is_blank(format[__at])) {
            next += __blanks(text + next);
            continue;
        } else if (format[__at] != '%' || format[++__at] == '%') {
            if (format[__at] == '%') next += __blanks(text + next);
            if (text[next] != format[__at]) return text[next] || stored ? stored : -1;
            next++;
            continue;
        }
        int keeps = format[__at] != '*', __is_long;
        __at += !keeps;
        size_t width = __count_at(format, &__at), __length = 0;
        char size = __size_at(format, &__at, &__is_long), letter = format[__at];
        void *to = keeps ? __builtin_va_arg(rest, void *) : 0;
        if (letter == 'n') {
            if (keeps) __store_integer(to, size, next);
            continue;
        }
        if (!width) width = letter == 'c' ? 1 : -1ul;
        if (letter != 'c' && letter != '[') next += __blanks(text + next);
        const char *field = text + next;
        if (!*field) return stored ?: -1;
        switch (letter) {
        case 'd':
        case 'i':
        case 'u':
        case 'o':
        case 'x':
        case 'X': {
            unsigned base = letter == 'i'          ? 0
                            : letter == 'o'        ? 8
                            : (letter | 32) == 'x' ? 16
                                                   : 10,
                     is_signed = letter == 'd' || letter == 'i';
            unsigned long long value =
                __integer(field, width, &__length, base,
                          (size == 'q' || size == 'L' ? -1ull : -1ul) >> is_signed, is_signed);
            /* glibc passes over a prefix that no digit follows. */
            if ((!base || base == 16) && __length && __length <= 2 &&
                __digit(field[0]) == (__length == 1 ? 0 : 36) && __has_prefix(field, __length - 1, width))
                __length++;
            if (keeps && __length) __store_integer(to, size, value);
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
            if (size == 'L') __builtin_unmodelled("the text of a long double");
            double value = __floating(field, width, &__length, !__is_long);
            char after = __length ? __within(field, __length, width) | 32 : 0;
            if (after == 'e' || after == 'x' || after == 'p' || after == 'i')
                __builtin_unmodelled("a number that breaks off");
            if (keeps && __length && __is_long) *(double *)to = value;
            if (keeps && __length && !__is_long) *(float *)to = value;
            break;
        }
        case 'c':
        case 's':
        case '[': {
            if (__is_long) __builtin_unmodelled("the input of wide characters");
            size_t first = __at + 1;
            if (letter == '[')
                for (__at += 2 + (format[first] == '^'); format[__at] != ']'; __at++) {}
            for (char c; (c = __within(field, __length, width)); __length++)
                if (letter == 's' ? __is_blank(c) : letter == '[' && !__is_in_set(format, first, __at, c))
                    break;
            if (keeps) memcpy(to, field, __length);
            if (keeps && __length && letter != 'c') ((char *)to)[__length] = 0;
            break;
        }
        default:
            __builtin_unmodelled("this conversion in a format");
        }
        if (!__length) return stored;
        next += __length, stored += keeps;
    }
    return stored;
}

int sscanf(const char *text, const char *format, ...) {
    __builtin_va_list rest;
    __builtin_va_start(rest);
    return vsscanf(text, format, rest);
}

static int __make_room(char **line, size_t *size, size_t needed) {
    if (*line && *size >= needed) return 1;
    char *larger = realloc(*line, needed);
    if (larger) *line = larger, *size = needed;
    return larger != 0;
}

/* As in glibc, there is a buffer even at the end of the file. */
long getdelim(char **line, size_t *size, int delimiter, void *stream) {
    unsigned length;
    length %= 1 << 30;
    __use_stream((size_t)stream, 0);
    if (!__make_room(line, size, length + 1) || !length) return -1;
    ((char *)memcpy(*line, __builtin_object(length), length))[length] = 0;
    return length;
}

long getline(char **line, size_t *size, void *stream) { return getdelim(line, size, '\n', stream); }
