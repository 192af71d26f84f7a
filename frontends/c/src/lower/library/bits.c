/* Counting and swapping bits. */

int __builtin_popcountll(unsigned long long x) {
    x = (x & 0x5555555555555555) + (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
    x = (x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f;
    x += x >> 32;
    x += x >> 16;
    return (x + (x >> 8)) & 127;
}

int __builtin_popcountl(unsigned long x) { return __builtin_popcountll(x); }
int __builtin_popcount(unsigned x) { return __builtin_popcountll(x); }
unsigned short __builtin_bswap16(unsigned short x) { return (unsigned)x << 8 | x >> 8; }

unsigned __builtin_bswap32(unsigned x) {
    return (unsigned)__builtin_bswap16(x) << 16 | __builtin_bswap16(x >> 16);
}

unsigned long long __builtin_bswap64(unsigned long long x) {
    return (unsigned long long)__builtin_bswap32(x) << 32 | __builtin_bswap32(x >> 32);
}

unsigned short htons(unsigned short x) { return __builtin_bswap16(x); }
unsigned short ntohs(unsigned short x) { return __builtin_bswap16(x); }
unsigned htonl(unsigned x) { return __builtin_bswap32(x); }
unsigned ntohl(unsigned x) { return __builtin_bswap32(x); }

int __builtin_parityll(unsigned long long x) { return __builtin_popcountll(x) & 1; }
int __builtin_parityl(unsigned long x) { return __builtin_parityll(x); }
int __builtin_parity(unsigned x) { return __builtin_parityll(x); }

/* The number of bits up to the highest that is set. */
static int __bit_length(unsigned long long x) {
    x |= x >> 1, x |= x >> 2, x |= x >> 4, x |= x >> 8, x |= x >> 16, x |= x >> 32;
    return __builtin_popcountll(x);
}

/* Nothing can be counted in zero. */
static int __zeros(unsigned long long x, int count) {
    int any;
    __builtin_require("argument", x);
    return x ? count : any;
}

int __builtin_clzll(unsigned long long x) { return __zeros(x, 64 - __bit_length(x)); }
int __builtin_clzl(unsigned long x) { return __zeros(x, 8 * sizeof x - __bit_length(x)); }
int __builtin_clz(unsigned x) { return __zeros(x, 32 - __bit_length(x)); }
int __builtin_ctzll(unsigned long long x) { return __zeros(x, __builtin_popcountll(~x & (x - 1))); }
int __builtin_ctzl(unsigned long x) { return __builtin_ctzll(x); }
int __builtin_ctz(unsigned x) { return __builtin_ctzll(x); }
int __builtin_clrsbll(long long x) { return 63 - __bit_length(x < 0 ? ~x : x); }
int __builtin_clrsbl(long x) { return __builtin_clrsbll(x) - (64 - 8 * sizeof x); }
int __builtin_clrsb(int x) { return __builtin_clrsbll(x) - 32; }
int ffsll(long long x) { return x ? __builtin_ctzll(x) + 1 : 0; }
int ffsl(long x) { return ffsll(x); }
int ffs(int x) { return ffsll(x); }
