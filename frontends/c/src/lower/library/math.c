/* What is exact in math.h, as a template for each precision: see math.rs. */

T copysign$(T x, T y) { return !__builtin_signbit(x) == !__builtin_signbit(y) ? x : -x; }
T fabs$(T x) { return __builtin_signbit(x) ? -x : x; }
T fmin$(T x, T y) { return x < y || y != y ? x : y; }
T fmax$(T x, T y) { return x > y || y != y ? x : y; }
T fdim$(T x, T y) { return x <= y ? 0 : x - y; }
T nan$(const char *payload) { return __builtin_nan$(""); }

T trunc$(T x) { return fabs$(x) < WHOLE ? copysign$((long long)x, x) : x; }

T floor$(T x) {
    T whole = trunc$(x);
    return whole > x ? whole - 1 : whole;
}

T ceil$(T x) {
    T whole = trunc$(x);
    return whole < x ? whole + 1 : whole;
}

T round$(T x) {
    T whole = trunc$(x);
    return fabs$(x - whole) >= 0.5f ? whole + copysign$(1, x) : whole;
}

T rint$(T x) { return fabs$(x) < WHOLE ? copysign$(fabs$(x) + WHOLE - WHOLE, x) : x; }
T nearbyint$(T x) { return rint$(x); }
long lround$(T x) { return round$(x); }
long long llround$(T x) { return round$(x); }
long lrint$(T x) { return rint$(x); }
long long llrint$(T x) { return rint$(x); }
T modf$(T x, T *whole) { return *whole = trunc$(x), copysign$(__builtin_isinf(x) ? 0 : x - *whole, x); }

/* Sets errno for the result `r` of `x` and `y`. */
static T __reported$(T r, T x, T y, int can_underflow) {
    if (!__builtin_knows_errno()) return r;
    if (r != r && x == x && y == y) __fail(__EDOM);
    if (__builtin_isfinite(x) && __builtin_isfinite(y) && (__builtin_isinf(r) || (can_underflow && x && !r)))
        __fail(__ERANGE);
    return r;
}

T sqrt$(T x) { return __reported$(__builtin_square_root(x), x, x, 0); }
T ldexp$(T x, int by) { return __reported$(__builtin_scaled(x, by), x, x, 1); }
T scalbn$(T x, int by) { return ldexp$(x, by); }

int ilogb$(T x) {
    return __builtin_isinf(x) ? 0x7fffffff : x && x == x ? __builtin_logarithm(x) : -0x7fffffff - 1;
}

T frexp$(T x, int *exponent) {
    int power = *exponent = x && __builtin_isfinite(x) ? __builtin_logarithm(x) + 1 : 0;
    return __builtin_scaled(x, -power);
}

T creal$(_Complex T z) { return __real__ z; }
T cimag$(_Complex T z) { return __imag__ z; }
_Complex T conj$(_Complex T z) { return ~z; }

/* What the macros of a file that was preprocessed elsewhere call. */
int __isnan$(T x) { return x != x; }
int __isinf$(T x) { return __builtin_isinf_sign(x); }
int __finite$(T x) { return __builtin_isfinite(x); }
int __signbit$(T x) { return __builtin_signbit(x); }
int __fpclassify$(T x) { return __builtin_fpclassify(0, 1, 4, 3, 2, x); }
int isnan$(T x) { return x != x; }
int isinf$(T x) { return __builtin_isinf_sign(x); }
int finite$(T x) { return __builtin_isfinite(x); }
