# Vectors of the widest kind that this build has. Cython takes `vec` for a double, so that + - * / read
# naturally, also between a vector and a scalar. Assigning a scalar needs splat().
#
# For the same bits on every instruction set, no result may depend on LANES: keep lanes independent, or
# sum in a fixed number of partial sums.

from libc.stdint cimport int64_t


cdef extern from *:
    """
    #include <stdint.h>
    #if defined(__AVX512F__)
    #define LANES 8
    #define X86(name) _mm512_##name##_pd
    #elif defined(__AVX2__)
    #define LANES 4
    #define X86(name) _mm256_##name##_pd
    #elif defined(__SSE2__)
    #define LANES 2
    #define X86(name) _mm_##name##_pd
    #else
    #define LANES 2
    #endif
    typedef double vec __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
    typedef int64_t ivec __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
    #define splat(x) ((double)(x) - (vec){0})
    #define as_bits(v) ((ivec)(v))
    #define as_vec(v) ((vec)(v))
    #define less(a, b) ((ivec)((a) < (b)))
    #define equal(a, b) ((ivec)((a) == (b)))
    static inline vec where(ivec m, vec a, vec b) { return (vec)((m & (ivec)a) | (~m & (ivec)b)); }
    #if LANES == 8
    #define where_less(a, b, x, y) X86(mask_blend)(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), y, x)
    #else
    #define where_less(a, b, x, y) where(less(a, b), x, y)
    #endif
    #ifdef X86
    #include <immintrin.h>
    #define smaller X86(min)
    #define larger X86(max)
    #else
    static inline vec smaller(vec a, vec b) { return where(less(a, b), a, b); }
    static inline vec larger(vec a, vec b) { return where(less(b, a), a, b); }
    #endif
    #if LANES == 8
    #define ZIP_ORDER(o) o, o + 8, o + 1, o + 9, o + 2, o + 10, o + 3, o + 11
    #elif LANES == 4
    #define ZIP_ORDER(o) o, o + 4, o + 1, o + 5
    #else
    #define ZIP_ORDER(o) o, o + 2
    #endif
    #ifdef __clang__
    #define ZIP(a, b, o) __builtin_shufflevector(a, b, ZIP_ORDER(o))
    #else
    #define ZIP(a, b, o) __builtin_shuffle(a, b, (ivec){ZIP_ORDER(o)})
    #endif
    #define zip_low(a, b) ZIP(a, b, 0)
    #define zip_high(a, b) ZIP(a, b, LANES / 2)
    """
    enum:
        LANES
    ctypedef double vec
    ctypedef int64_t ivec

    vec splat(double value) noexcept nogil
    ivec as_bits(vec value) noexcept nogil
    vec as_vec(ivec bits) noexcept nogil
    # Comparisons give all ones in the lanes where they hold.
    ivec less(vec a, vec b) noexcept nogil
    ivec equal(vec a, vec b) noexcept nogil
    vec where(ivec mask, vec then, vec otherwise) noexcept nogil
    # The same as where(less(a, b), ...), in fewer instructions.
    vec where_less(vec a, vec b, vec then, vec otherwise) noexcept nogil
    # Both give `b` where either is NaN.
    vec smaller(vec a, vec b) noexcept nogil
    vec larger(vec a, vec b) noexcept nogil
    # The lanes of a and b in turn, from their lower or upper halves.
    vec zip_low(vec a, vec b) noexcept nogil
    vec zip_high(vec a, vec b) noexcept nogil


cdef inline vec load(const double* source) noexcept nogil:
    return (<const vec*>source)[0]


cdef inline void store(double* target, vec value) noexcept nogil:
    (<vec*>target)[0] = value
