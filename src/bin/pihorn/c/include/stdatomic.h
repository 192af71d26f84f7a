/* C11 atomics for a program with one thread, in which each operation is a plain access. */
#ifndef _STDATOMIC_H
#define _STDATOMIC_H

typedef enum {
    memory_order_relaxed,
    memory_order_consume,
    memory_order_acquire,
    memory_order_release,
    memory_order_acq_rel,
    memory_order_seq_cst
} memory_order;

typedef _Atomic _Bool atomic_bool;
typedef _Atomic char atomic_char;
typedef _Atomic signed char atomic_schar;
typedef _Atomic unsigned char atomic_uchar;
typedef _Atomic short atomic_short;
typedef _Atomic unsigned short atomic_ushort;
typedef _Atomic int atomic_int;
typedef _Atomic unsigned atomic_uint;
typedef _Atomic long atomic_long;
typedef _Atomic unsigned long atomic_ulong;
typedef _Atomic long long atomic_llong;
typedef _Atomic unsigned long long atomic_ullong;
typedef _Atomic __INTPTR_TYPE__ atomic_intptr_t;
typedef _Atomic __UINTPTR_TYPE__ atomic_uintptr_t;
typedef _Atomic __SIZE_TYPE__ atomic_size_t;
typedef _Atomic __PTRDIFF_TYPE__ atomic_ptrdiff_t;
typedef _Atomic __INTMAX_TYPE__ atomic_intmax_t;
typedef _Atomic __UINTMAX_TYPE__ atomic_uintmax_t;
typedef struct { atomic_bool __is_set; } atomic_flag;

#define ATOMIC_FLAG_INIT { 0 }
#define ATOMIC_VAR_INIT(value) (value)
#define kill_dependency(value) (value)
#define atomic_is_lock_free(object) ((_Bool)1)
#define atomic_thread_fence(order) ((void)(order))
#define atomic_signal_fence(order) ((void)(order))

/* The old value. `next` says what follows from it and from the operand. */
#define __atomic_update(object, operand, next) __extension__ ({ \
    __auto_type __object = (object); __auto_type __operand = (operand); \
    __typeof__(*__object) __old = *__object; *__object = next; __old; })
/* Atomic arithmetic wraps around, and never overflows. */
#define __atomic_add(a, sign, b) (__typeof__(a))((unsigned long long)a sign (unsigned long long)b)
#define __atomic_swap_if(object, expected, desired, may) __extension__ ({ \
    __auto_type __object = (object); __auto_type __expected = (expected); \
    __typeof__(*__object) __desired = (desired); _Bool __is_same = *__object == *__expected && may; \
    if (__is_same) *__object = __desired; else *__expected = *__object; __is_same; })
_Bool __VERIFIER_nondet_bool(void);

#define atomic_init(object, value) ((void)(*(object) = (value)))
#define atomic_store(object, value) atomic_init(object, value)
#define atomic_load(object) (*(object))
#define atomic_exchange(object, value) __atomic_update(object, value, __operand)
#define atomic_fetch_add(object, value) __atomic_update(object, value, __atomic_add(__old, +, __operand))
#define atomic_fetch_sub(object, value) __atomic_update(object, value, __atomic_add(__old, -, __operand))
#define atomic_fetch_or(object, value) __atomic_update(object, value, __old | __operand)
#define atomic_fetch_xor(object, value) __atomic_update(object, value, __old ^ __operand)
#define atomic_fetch_and(object, value) __atomic_update(object, value, __old & __operand)
#define atomic_compare_exchange_strong(object, expected, desired) __atomic_swap_if(object, expected, desired, 1)
#define atomic_compare_exchange_weak(object, expected, desired) \
    __atomic_swap_if(object, expected, desired, __VERIFIER_nondet_bool())
#define atomic_flag_test_and_set(flag) atomic_exchange(&(flag)->__is_set, 1)
#define atomic_flag_clear(flag) atomic_store(&(flag)->__is_set, 0)

#define atomic_store_explicit(object, value, order) atomic_store(object, value)
#define atomic_load_explicit(object, order) atomic_load(object)
#define atomic_exchange_explicit(object, value, order) atomic_exchange(object, value)
#define atomic_fetch_add_explicit(object, value, order) atomic_fetch_add(object, value)
#define atomic_fetch_sub_explicit(object, value, order) atomic_fetch_sub(object, value)
#define atomic_fetch_or_explicit(object, value, order) atomic_fetch_or(object, value)
#define atomic_fetch_xor_explicit(object, value, order) atomic_fetch_xor(object, value)
#define atomic_fetch_and_explicit(object, value, order) atomic_fetch_and(object, value)
#define atomic_compare_exchange_strong_explicit(object, expected, desired, success, failure) \
    atomic_compare_exchange_strong(object, expected, desired)
#define atomic_compare_exchange_weak_explicit(object, expected, desired, success, failure) \
    atomic_compare_exchange_weak(object, expected, desired)
#define atomic_flag_test_and_set_explicit(flag, order) atomic_flag_test_and_set(flag)
#define atomic_flag_clear_explicit(flag, order) atomic_flag_clear(flag)

#endif
