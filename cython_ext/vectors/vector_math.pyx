"""The tables of vector_math.pxd, and its one part that goes lane by lane: the reduction of huge angles."""

from libc.math cimport INFINITY, M_PI, fabs
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from hpcevo.kernels.vectors.simd cimport LANES


cdef extern from *:
    ctypedef uint64_t uint128 "unsigned __int128"

POWERS_OF_TWO[:] = [
    1.0, 1.0442737824274138, 1.0905077326652577, 1.1387886347566916,
    1.189207115002721, 1.241857812073484, 1.2968395546510096, 1.3542555469368927,
    1.4142135623730951, 1.4768261459394993, 1.5422108254079407, 1.6104903319492543,
    1.681792830507429, 1.7562521603732995, 1.8340080864093424, 1.9152065613971474,
]
POWERS_OF_TWO_LOW[:] = [
    0.0, 8.551889705537965e-17, -3.046782079812471e-17, 8.912812676025408e-17,
    3.982015231465646e-17, 4.658027591836937e-17, 2.5382502794888315e-17, 7.70094837980299e-17,
    -9.667293313452913e-17, -3.483994556892796e-17, 7.949834809697621e-17, 2.4707192569797888e-17,
    8.199010020581497e-17, 2.960140695448873e-17, 3.283107224245627e-17, -1.0619946056195963e-16,
]

# 2 / pi in binary, from the 64 zeros before the point.
cdef uint64_t[20] TWO_OVER_PI = [
    0x0000000000000000ULL, 0xa2f9836e4e441529ULL, 0xfc2757d1f534ddc0ULL, 0xdb6295993c439041ULL,
    0xfe5163abdebbc561ULL, 0xb7246e3a424dd2e0ULL, 0x06492eea09d1921cULL, 0xfe1deb1cb129a73eULL,
    0xe88235f52ebb4484ULL, 0xe99c7026b45f7e41ULL, 0x3991d639835339f4ULL, 0x9c845f8bbdf9283bULL,
    0x1ff897ffde05980fULL, 0xef2f118b5a0a6d1fULL, 0x6d367ecf27cb09b7ULL, 0x4f463f669e5fea2dULL,
    0x7527bac7ebe5f17bULL, 0x3d0739f78a5292eaULL, 0x6bfb5fb11f8d5d08ULL, 0x56033046fc7b6babULL,
]


cdef inline uint64_t digits_from(unsigned position) noexcept nogil:
    cdef const uint64_t* words = TWO_OVER_PI + position // 64
    return <uint64_t>((<uint128>words[0] << 64 | words[1]) << position % 64 >> 64)


cdef void reduce_huge_angles(const double* angles, bint cosine, double* out) noexcept nogil:
    """Payne and Hanek's method: of angle / pi, compute only one bit before the point and 127 after it."""
    cdef uint64_t bits, whole, negative, low43 = (1ULL << 43) - 1
    cdef uint128 turns
    cdef unsigned position
    cdef double rest, unit = 1.0 / (1ULL << 43)
    cdef int lane
    for lane in range(LANES):
        if not HUGE_ANGLE < fabs(angles[lane]) < INFINITY:
            continue
        memcpy(&bits, angles + lane, sizeof(bits))
        whole, position = bits & FRACTION_BITS | 1ULL << 52, (bits >> 52 & 0x7ff) - 1075 + 62
        turns = <uint128>whole * digits_from(position + 128) >> 64
        turns += <uint128>whole * digits_from(position + 64)
        turns += <uint128>(whole * digits_from(position) + (<uint64_t>cosine << 62)) << 64
        negative = (<uint64_t>(turns >> 126) + 1 >> 1 ^ (bits >> 63 & ~cosine)) & 1
        # The signed fraction, in three parts that doubles hold exactly.
        turns <<= 1
        rest = (<int64_t>(turns >> 64) >> 22) + unit * <int64_t>(turns >> 43 & low43)
        rest += unit * unit * <int64_t>(turns & low43)
        out[lane] = rest * (2 * unit * M_PI) * (1 - 2 * <int>negative)
