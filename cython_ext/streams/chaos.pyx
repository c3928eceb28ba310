"""Chaotic systems as generators: each draw is one coordinate, scaled from its range to [0, 1)."""

from hpcevo.kernels.streams.lockstep cimport ROUND, VECTORS, deal
from hpcevo.kernels.streams.stream cimport Bank
from hpcevo.kernels.vectors.memory cimport doubles
from hpcevo.kernels.vectors.simd cimport LANES, larger, less, smaller, splat, vec, where

SYSTEMS = ("lorenz", "logistic", "lozi", "burgers", "tinkerbell", "delayed-logistic", "sine")

cdef enum:
    LORENZ, LOGISTIC, LOZI, BURGERS, TINKERBELL, DELAYED_LOGISTIC, SINE

cdef struct Point:
    vec x
    vec y
    vec z

cdef struct Rule:
    int system
    int axis
    int stride
    double low
    double scale
    double zoom

cdef struct State:
    double point[3]  # first, so that a state can be read as a point
    const Rule* rule


cdef inline Point lorenz_slope(Point p) noexcept nogil:
    return Point(16.0 * (p.y - p.x), p.x * (45.91 - p.z) - p.y, p.x * p.y - 4.0 * p.z)


cdef inline Point moved(Point p, double step, Point slope) noexcept nogil:
    return Point(p.x + step * slope.x, p.y + step * slope.y, p.z + step * slope.z)


cdef inline void lorenz_step(Point* points, int vectors) noexcept nogil:
    """One step of the classical Runge-Kutta method, a stage at a time so that the vectors overlap."""
    cdef Point slope[VECTORS]
    cdef Point total[VECTORS]
    cdef int v
    for v in range(vectors):
        total[v] = slope[v] = lorenz_slope(points[v])
    for v in range(vectors):
        slope[v] = lorenz_slope(moved(points[v], 0.005, slope[v]))
        total[v] = moved(total[v], 2.0, slope[v])
    for v in range(vectors):
        slope[v] = lorenz_slope(moved(points[v], 0.005, slope[v]))
        total[v] = moved(total[v], 2.0, slope[v])
    for v in range(vectors):
        slope[v] = lorenz_slope(moved(points[v], 0.01, slope[v]))
        points[v] = moved(points[v], 0.01 / 6.0, moved(total[v], 1.0, slope[v]))


cdef inline vec fraction(vec value) noexcept nogil:
    """Of a value in [0, 2**52)."""
    cdef vec rest = value - ((value + 4503599627370496.0) - 4503599627370496.0)
    return where(less(rest, splat(0)), rest + 1.0, rest)


cdef inline Point map_step(int system, Point p) noexcept nogil:
    cdef vec x = p.x, y = p.y
    if system == LOGISTIC:
        # Rounding can reach 1 and then 0 for good. y keeps a fresh start ready.
        x, y = 4.0 * x * (1.0 - x), fraction(y + 0.6180339887498949)
        return Point(where(less(splat(0), x), x, y), y, p.z)
    if system == LOZI:
        return Point(1.0 - 1.7 * larger(x, -x) + 0.5 * y, x, p.z)
    if system == BURGERS:
        return Point(0.75 * x - y * y, 1.75 * y + x * y, p.z)
    if system == TINKERBELL:
        return Point(x * x - y * y + 0.9 * x - 0.6 * y, 2.0 * x * y + 2.0 * x + 0.5 * y, p.z)
    if system == DELAYED_LOGISTIC:
        return Point(2.27 * x * (1.0 - y), x, p.z)
    # x and y are the sine and cosine of an angle, which grows by one radian.
    return Point(0.5403023058681398 * x + 0.8414709848078965 * y, 0.5403023058681398 * y - 0.8414709848078965 * x, p.z)


cdef inline void step(int system, Point* points, int vectors) noexcept nogil:
    cdef int v
    if system == LORENZ:
        lorenz_step(points, vectors)
    else:
        for v in range(vectors):
            points[v] = map_step(system, points[v])


cdef inline void make_round(const Rule* rule, Point* shared, int vectors, vec* made) noexcept nogil:
    cdef Point points[VECTORS]
    cdef vec value
    cdef int i, v, _
    for v in range(vectors):
        points[v] = shared[v]
    for i in range(ROUND):
        for _ in range(rule.stride):
            step(rule.system, points, vectors)
        for v in range(vectors):
            value = points[v].x if rule.axis == 0 else points[v].y if rule.axis == 1 else points[v].z
            value = smaller(larger((value - rule.low) * rule.scale, splat(0)), splat(0.9999999999999999))
            made[v * ROUND + i] = value if rule.zoom == 1 else fraction(value * rule.zoom)
    for v in range(vectors):
        shared[v] = points[v]


cdef inline double* coordinate(Point* points, int lane, int axis) noexcept nogil:
    return <double*>(points + lane // LANES) + axis * LANES + lane % LANES


cdef void gather(Point* points, void** states, int streams) noexcept nogil:
    cdef int lane, axis
    for lane in range(VECTORS * LANES):
        for axis in range(3):
            coordinate(points, lane, axis)[0] = (<double*>states[min(lane, streams - 1)])[axis]


cdef void scatter(Point* points, void** states, int streams) noexcept nogil:
    cdef int lane, axis
    for lane in range(streams):
        for axis in range(3):
            (<double*>states[lane])[axis] = coordinate(points, lane, axis)[0]


cdef Py_ssize_t fill_together(void** states, double** outs, int streams, Py_ssize_t count) noexcept nogil:
    cdef Rule rule = (<State*>states[0]).rule[0]
    cdef Point points[VECTORS]
    cdef vec made[VECTORS * ROUND]
    cdef Py_ssize_t done = 0
    gather(points, states, streams)
    while done < count:
        # A constant number of vectors keeps the points in registers.
        if streams <= LANES:
            make_round(&rule, points, 1, made)
        elif streams <= 3 * LANES:
            make_round(&rule, points, 3, made)
        else:
            make_round(&rule, points, VECTORS, made)
        deal(made, outs, streams, done)
        done += ROUND
    scatter(points, states, streams)
    return done


cdef Py_ssize_t fill(void* state, double* out, Py_ssize_t count) noexcept nogil:
    return fill_together(&state, &out, 1, count)


cdef class ChaosBank(Bank):
    cdef Rule rule

    def __init__(self, points, Py_ssize_t reserve, system, int axis, low, high, int stride, int zoom):
        """`points` has a row of x, y and z for each lane."""
        cdef int lane
        self.rule = Rule(SYSTEMS.index(system), axis, stride, low, 1 / (high - low), float(10 ** <object>zoom))
        self.source.fill = fill
        self.source.fill_together = fill_together
        self.source.width = VECTORS * LANES
        self.bits = max(53 - 10 * zoom // 3, 1)
        self.open_from(points, reserve, sizeof(State))
        for lane in range(self.lanes):
            (<State*>self.streams[lane].state).rule = &self.rule


def settle(system, starts, int steps):
    """Move each row of x, y and z on by `steps`, in place."""
    cdef int kind = SYSTEMS.index(system), left = len(starts), size, i, _
    cdef double* row = doubles(starts)
    cdef void* states[VECTORS * LANES]
    cdef Point points[VECTORS]
    with nogil:
        while left:
            size = min(left, VECTORS * LANES)
            for i in range(size):
                states[i] = row + 3 * i
            gather(points, states, size)
            for _ in range(steps):
                step(kind, points, VECTORS)
            scatter(points, states, size)
            row += 3 * size
            left -= size
