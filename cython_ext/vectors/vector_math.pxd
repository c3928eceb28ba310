# NumPy's elementary functions on vectors, with its meaning for every special value.
#
# They use only operations that IEEE 754 defines exactly, and no lane depends on another, so they give the
# same bits on every instruction set. The vector libraries do not: they fuse multiply-adds where they can.
# Each polynomial is fitted at Chebyshev nodes of its reduced range, to well under the last place.
#
# The longer functions are also offered in two halves. A loop for each half is up to a third faster than one
# loop for both, since the processor then overlaps more iterations.

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int64_t

from hpcevo.kernels.vectors.simd cimport LANES, as_bits, as_vec, equal, ivec, larger, less, smaller, splat, vec, where


cdef extern from *:
    """
    #if LANES == 8
    #define any_less(a, b) _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ)
    #define look_up(t, i) _mm512_permutex2var_pd(_mm512_loadu_pd(t), (__m512i)(i), _mm512_loadu_pd((t) + 8))
    #define scale_at_once _mm512_scalef_pd
    #elif LANES == 4
    #define any_less(a, b) _mm256_movemask_pd((vec)less(a, b))
    #define look_up(t, i) ((vec){t[i[0] & 15], t[i[1] & 15], t[i[2] & 15], t[i[3] & 15]})
    #else
    #define any_less(a, b) (less(a, b)[0] | less(a, b)[1])
    #define look_up(t, i) ((vec){t[i[0] & 15], t[i[1] & 15]})
    #endif
    #ifndef scale_at_once
    #define scale_at_once(x, exponent) (x)
    #endif
    #if defined(X86) && defined(__FMA__)
    #define minus_exact(x, a, b) X86(fnmadd)(a, splat(b), x)
    #else
    #define minus_exact(x, a, b) ((x) - (a) * (b))
    #endif
    #ifdef X86
    #define vsqrt X86(sqrt)
    #else
    #define vsqrt(v) ((vec){__builtin_sqrt((v)[0]), __builtin_sqrt((v)[1])})
    #endif
    #define rarely_less(a, b) __builtin_expect(any_less(a, b) != 0, 0)
    #define top_twelve(m) ((ivec)((uint64_t __attribute__((vector_size(8 * LANES))))(m) >> 52))
    """
    vec vsqrt(vec x) noexcept nogil
    # x - a * b for a product that is exact, so that fusing the two changes nothing.
    vec minus_exact(vec x, vec a, double b) noexcept nogil
    # Whether a < b in any lane, which is expected to be rare.
    bint rarely_less(vec a, vec b) noexcept nogil
    ivec top_twelve(ivec bits) noexcept nogil
    # The entries of a table of 16, by the lowest four bits of each index.
    vec look_up(const double* table, ivec indices) noexcept nogil
    # x * 2**floor(exponent), where LANES is 8.
    vec scale_at_once(vec x, vec exponent) noexcept nogil

    # Adding this rounds to an integer, which the sum's lowest bits then hold.
    const double ROUNDER "0x1.8p52"
    const double SIXTEENTHS_ROUNDER "0x1.8p48"
    const int64_t SIGN_BIT "INT64_MIN"
    const int64_t FRACTION_BITS "0xfffffffffffffLL"
    const int64_t ROOT_HALF_BITS "0x3fe6a09e667f3bcdLL"
    # Two parts of 37 bits, whose products with an exponent in sixteenths are exact.
    const double LN2_HIGH "0x1.62e42fefap-1"
    const double LN2_LOW "0x1.cf79abc9ep-40"
    const double HUGE_ANGLE "0x1p24"


# 2**(i / 16), and what rounding took from each.
cdef double[16] POWERS_OF_TWO
cdef double[16] POWERS_OF_TWO_LOW

cdef void reduce_huge_angles(const double* angles, bint cosine, double* out) noexcept nogil


cdef inline vec vabs(vec x) noexcept nogil:
    return as_vec(as_bits(x) & ~SIGN_BIT)


cdef inline vec _flipped(vec x, ivec signs) noexcept nogil:
    return as_vec(as_bits(x) ^ (signs & SIGN_BIT))


cdef inline vec _leading(vec x, int bits) noexcept nogil:
    """The first bits of x, so that products of such parts are exact."""
    return as_vec(as_bits(x) & -(<int64_t>1 << (53 - bits)))


cdef inline vec _cubic(vec x, double c0, double c1, double c2, double c3) noexcept nogil:
    """Longer polynomials are put together from these, for shorter chains of dependent operations."""
    return (c0 + c1 * x) + (x * x) * (c2 + c3 * x)


cdef inline vec begin_sine(vec x, bint cosine) noexcept nogil:
    """The angle within pi / 2 of zero whose sine is the sine or cosine of x."""
    cdef vec size = vabs(x), angles, reduced
    cdef vec turns = size * 0.3183098861837907 + 0.5 + ROUNDER if cosine else x * 0.3183098861837907 + ROUNDER
    cdef vec k = turns - ROUNDER - 0.5 if cosine else turns - ROUNDER
    # Pi in parts, the first three of 29 bits.
    cdef vec r = minus_exact(size if cosine else x, k, 3.141592651605606)
    r = minus_exact(minus_exact(r, k, 1.9841871548575973e-09), k, 4.5034835412693156e-18)
    r = as_vec(as_bits(r - k * 7.0431197303664e-27) ^ (as_bits(turns) << 63))
    if rarely_less(splat(HUGE_ANGLE), size):
        # Through copies, which leaves the usual path in registers.
        angles, reduced = x, r
        reduce_huge_angles(<double*>&angles, cosine, <double*>&reduced)
        return reduced
    return r


cdef inline vec finish_sine(vec r) noexcept nogil:
    cdef vec z = r * r
    cdef vec z2 = z * z
    cdef vec rest = _cubic(z, -2.505210692160872e-08, 1.6058941902841527e-10, -7.643043441193876e-13,
                           2.7216776666286247e-15)
    rest = (-0.00019841269841213368 + 2.7557319211744365e-06 * z) + z2 * rest
    rest = -0.16666666666666666 + (0.008333333333333208 * z + z2 * rest)
    return smaller(splat(1), larger(splat(-1), r * (1 + z * rest)))


cdef inline vec vsin(vec x) noexcept nogil:
    return finish_sine(begin_sine(x, False))


cdef inline vec vcos(vec x) noexcept nogil:
    return finish_sine(begin_sine(x, True))


cdef inline vec _small_expm1(vec r) noexcept nogil:
    """exp(r) - 1, for r within log(2) / 32 of zero."""
    cdef vec r2 = r * r
    cdef vec rest = _cubic(r, 0.04166666666358317, 0.008333333332990724, 0.0013889063789935463,
                           0.00019841464175558392)
    return r + r2 * ((0.5 + 0.16666666666666669 * r) + r2 * rest)


cdef inline vec _exponent(vec x) noexcept nogil:
    """SIXTEENTHS_ROUNDER plus x / log(2), which rounds that to sixteenths."""
    return x * 1.4426950408889634 + SIXTEENTHS_ROUNDER


cdef inline vec _scaled(vec x, vec exponent) noexcept nogil:
    """x times two to the whole part of an _exponent(). It overflows and underflows as it should."""
    if LANES == 8:
        return scale_at_once(x, exponent - SIXTEENTHS_ROUNDER)
    cdef ivec biased = (as_bits(exponent) & -16) + 16 * 2046
    cdef ivec half = (biased & -32) << 47
    return x * as_vec(half) * as_vec((biased << 48) - half)


cdef inline vec _remainder(vec x, vec* exponent) noexcept nogil:
    exponent[0] = _exponent(x)
    cdef vec k = exponent[0] - SIXTEENTHS_ROUNDER
    return minus_exact(minus_exact(x, k, LN2_HIGH), k, LN2_LOW)


cdef inline vec begin_exp(vec x, vec* exponent) noexcept nogil:
    return _remainder(smaller(splat(710), larger(splat(-746), x)), exponent)


cdef inline vec finish_exp(vec r, vec exponent) noexcept nogil:
    cdef ivec index = as_bits(exponent)
    cdef vec power = look_up(POWERS_OF_TWO, index)
    # One degree less than _small_expm1(), since the sum with 1 hides the difference.
    cdef vec rest = _cubic(r, 0.16666666665296223, 0.04166666666495362, 0.008333449934107185,
                           0.0013889034639665864)
    return _scaled(power + power * (r + (r * r) * (0.5 + r * rest)), exponent)


cdef inline vec vexp(vec x) noexcept nogil:
    cdef vec exponent
    cdef vec r = begin_exp(x, &exponent)
    return finish_exp(r, exponent)


cdef inline vec begin_tanh(vec x, vec* exponent) noexcept nogil:
    return _small_expm1(_remainder(smaller(splat(40), vabs(x + x)), exponent))


cdef inline vec finish_tanh(vec x, vec grown, vec exponent) noexcept nogil:
    """(exp(2 x) - 1) / (exp(2 x) + 1), with both divided by the whole power of two."""
    cdef ivec index = as_bits(exponent)
    cdef vec power = look_up(POWERS_OF_TWO, index), low = look_up(POWERS_OF_TWO_LOW, index)
    cdef vec one = as_vec(as_bits(splat(1)) - ((index & -16) << 48))
    cdef vec rest = low + power * grown
    return _flipped(((power - one) + rest) / ((power + one) + rest), as_bits(x))


cdef inline vec vtanh(vec x) noexcept nogil:
    cdef vec exponent
    cdef vec grown = begin_tanh(x, &exponent)
    return finish_tanh(x, grown, exponent)


cdef inline vec _split(vec x, vec* exponent) noexcept nogil:
    """Writes a positive x as 2**exponent * (1 + f), with 1 + f within a factor sqrt(2) of 1, and gives f."""
    cdef ivec subnormal = less(x, splat(2.2250738585072014e-308))
    cdef ivec bits = as_bits(where(subnormal, x * 18014398509481984.0, x))  # 2**54
    bits += as_bits(splat(1)) - ROOT_HALF_BITS
    exponent[0] = as_vec(top_twelve(bits) | as_bits(splat(ROUNDER))) - where(
        subnormal, splat(ROUNDER + 1023 + 54), splat(ROUNDER + 1023)
    )
    return as_vec((bits & FRACTION_BITS) + ROOT_HALF_BITS) - 1


cdef inline vec _log_or_limit(vec x, vec usual) noexcept nogil:
    """`usual` where x is positive and finite, and log(x) elsewhere."""
    cdef vec not_positive = where(equal(x, splat(0)), splat(-INFINITY), splat(NAN))
    return where(less(splat(0), x), where(less(x, splat(INFINITY)), usual, x), not_positive)


cdef inline vec vlog(vec x) noexcept nogil:
    cdef vec k
    cdef vec f = _split(x, &k)
    # log(1 + f) = 2 atanh(s), and 2 s = f - f s.
    cdef vec s = f / (2 + f)
    cdef vec z = s * s
    cdef vec z2 = z * z
    cdef vec rest = _cubic(z, 0.666666666666667, 0.3999999999989938, 0.28571428626031065, 0.2222221112572281)
    rest += (z2 * z2) * (0.18182889786191042 + 0.15331699633543858 * z + 0.14616721179861816 * z2)
    return _log_or_limit(x, k * LN2_HIGH + (f - (s * (f - z * rest) - k * LN2_LOW)))


cdef inline vec begin_pow(vec x, vec* tail) noexcept nogil:
    """The first 26 bits of log |x|, and in `tail` about 38 more, for a finite x other than zero."""
    cdef vec k
    cdef vec f = _split(vabs(x), &k)
    cdef vec inverse = 1 / (2 + f)
    # s = f / (2 + f) as high + low, where the cube of `high` is exact.
    cdef vec high = _leading(f * inverse, 17), f_high = _leading(f, 26)
    cdef vec low = (f - 2 * high - high * f_high - high * (f - f_high)) * inverse
    cdef vec s = high + low
    cdef vec z = s * s
    cdef vec z2 = z * z
    # 2 atanh(s) = 2 s + 2/3 s**3 + s**5 * series
    cdef vec series = _cubic(z, 0.4, 0.2857142857142937, 0.2222222222165554, 0.1818181833547124)
    series += (z2 * z2) * _cubic(z, 0.15384594954137945, 0.13334805149611875, 0.11706224135460942,
                                 0.11723306234080849)
    cdef vec cube = high * high * high
    cdef vec third = _leading(cube * (2.0 / 3), 26)
    cdef vec small = (cube - 1.5 * third + low * (z + high * (s + high))) * (2.0 / 3) + 2 * low + k * LN2_LOW
    small += s * z2 * series
    cdef vec head = _leading(k * LN2_HIGH + 2 * high + third + small, 26)
    tail[0] = k * LN2_HIGH - head + 2 * high + third + small
    return head


cdef inline vec _positive_power(vec x, vec y, vec head, vec tail) noexcept nogil:
    """exp(y log(x)), with enough digits on the way that a result which a double can hold is exact."""
    cdef vec y_high = _leading(y, 26)
    cdef vec high = y_high * head, low = (y - y_high) * head + y * tail
    cdef vec exponent = _exponent(high + low)
    cdef vec k = exponent - SIXTEENTHS_ROUNDER
    cdef vec grown = _small_expm1((high - k * LN2_HIGH) + (low - k * LN2_LOW))
    cdef ivec index = as_bits(exponent)
    cdef vec power = look_up(POWERS_OF_TWO, index)
    power = _scaled(power + (look_up(POWERS_OF_TWO_LOW, index) + power * grown), exponent)
    cdef vec size = y * _log_or_limit(x, head)
    power = where(less(size, splat(710)), power, size * INFINITY)
    return where(less(size, splat(-746)), splat(0), power)


cdef inline ivec _whole(vec x) noexcept nogil:
    """Whether a number that is not negative is an integer."""
    x = smaller(splat(4503599627370496.0), x)  # 2**52, from where all are
    return equal((x + 4503599627370496.0) - 4503599627370496.0, x)


cdef inline vec finish_pow(vec x, vec y, vec head, vec tail) noexcept nogil:
    # Beyond 2**64, infinity included, all exponents act alike.
    y = smaller(splat(18446744073709551616.0), larger(splat(-18446744073709551616.0), y))
    cdef ivec whole = _whole(vabs(y))
    cdef ivec odd = whole & ~_whole(vabs(y) * 0.5)
    cdef vec power = _flipped(_positive_power(vabs(x), y, head, tail), as_bits(x) & odd)
    power = where(less(x, splat(0)) & less(splat(-INFINITY), x) & ~whole, splat(NAN), power)
    return where(equal(x, splat(1)) | equal(y, splat(0)), splat(1), power)


cdef inline vec vpow(vec x, vec y) noexcept nogil:
    cdef vec tail
    cdef vec head = begin_pow(x, &tail)
    return finish_pow(x, y, head, tail)
