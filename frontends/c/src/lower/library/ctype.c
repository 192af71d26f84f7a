/* ctype.h, in the "C" locale. A class answers with the bit that glibc gives it. */

/* glibc's tables have no other entries. */
static int __character(int c) {
    __builtin_require("argument", c >= -128 && c < 256);
    return c;
}

int isupper(int c) { return __character(c) >= 'A' && c <= 'Z' ? 0x100 : 0; }
int islower(int c) { return __character(c) >= 'a' && c <= 'z' ? 0x200 : 0; }
int isalpha(int c) { return isupper(c) || islower(c) ? 0x400 : 0; }
int isdigit(int c) { return __character(c) >= '0' && c <= '9' ? 0x800 : 0; }
int isxdigit(int c) { return isdigit(c) || ((c | 32) >= 'a' && (c | 32) <= 'f') ? 0x1000 : 0; }
int isspace(int c) { return __character(c) == ' ' || (c >= '\t' && c <= '\r') ? 0x2000 : 0; }
int isprint(int c) { return __character(c) >= ' ' && c <= '~' ? 0x4000 : 0; }
int isgraph(int c) { return __character(c) > ' ' && c <= '~' ? 0x8000 : 0; }
int isascii(int c) { return !(c & ~127); }
int toascii(int c) { return c & 127; }
int isblank(int c) { return __character(c) == ' ' || c == '\t'; }
int iscntrl(int c) { return (__character(c) >= 0 && c < ' ') || c == 127 ? 2 : 0; }
int isalnum(int c) { return isalpha(c) || isdigit(c) ? 8 : 0; }
int ispunct(int c) { return isgraph(c) && !isalnum(c) ? 4 : 0; }

/* glibc's tables make a negative character unsigned, unless it is EOF. */
static int __as_in_tables(int c) { return c >= -128 && c < -1 ? c + 256 : c; }
int tolower(int c) { return isupper(c) ? c + 32 : __as_in_tables(c); }
int toupper(int c) { return islower(c) ? c - 32 : __as_in_tables(c); }

/* What the macros of a file that was preprocessed elsewhere use. The tables start at -128. */

const unsigned short **__ctype_b_loc(void) {
    static const unsigned short __classes[384] = {
        [128 ... 136] = 2, [137] = 0x2003, [138 ... 141] = 0x2002, [142 ... 159] = 2, [160] = 0x6001,
        [161 ... 254] = 0xc004, [176 ... 185] = 0xd808, [193 ... 198] = 0xd508, [199 ... 218] = 0xc508,
        [225 ... 230] = 0xd608, [231 ... 250] = 0xc608, [255] = 2,
    };
    static const unsigned short *__class_table = __classes + 128;
    return &__class_table;
}

