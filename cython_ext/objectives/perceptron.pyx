"""The error of a two-layer tanh network that forecasts a series. Vector lanes hold neighbouring windows."""

from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from hpcevo.kernels.objectives.objective cimport Evaluator
from hpcevo.kernels.trees.interpreter cimport apply
from hpcevo.kernels.trees.tree cimport TANH
from hpcevo.kernels.vectors.blocks cimport PARTS, padded, sum_parts, vectors
from hpcevo.kernels.vectors.memory cimport doubles, new_doubles
from hpcevo.kernels.vectors.simd cimport LANES, load, splat, store, vec

cdef enum:
    WINDOWS = 64  # that go through the network together
    NEURONS = 4  # that share each load of an input


cdef void _layer(
    const double* weights,
    int inputs,
    int neurons,
    const double* source,
    Py_ssize_t stride,
    double* out,
    Py_ssize_t width,
) noexcept nogil:
    """Each neuron's row of `width` outputs, from input rows `stride` apart. `out` has NEURONS spare rows."""
    cdef const double* own[NEURONS]
    cdef vec sums[NEURONS]
    cdef vec x
    cdef Py_ssize_t group, first, k, i, t
    for group in range((neurons + NEURONS - 1) // NEURONS):
        first = group * NEURONS
        for k in range(NEURONS):
            own[k] = weights + min(first + k, neurons - 1) * (inputs + 1)
        for t in range(vectors(width)):
            for k in range(NEURONS):
                sums[k] = splat(own[k][0])
            for i in range(inputs):
                x = load(source + i * stride + t * LANES)
                for k in range(NEURONS):
                    sums[k] += own[k][i + 1] * x
            for k in range(NEURONS):
                store(out + (first + k) * width + t * LANES, sums[k])
    apply(TANH, out, out, out, neurons * width)


cdef class Perceptron(Evaluator):
    """Weights go neuron by neuron, bias first. The score is sqrt(sum of squared errors) / their number."""

    cdef int inputs, hidden, outputs
    cdef Py_ssize_t windows
    cdef double* series
    cdef double* activations
    cdef double* forecasts

    def __init__(self, int dimensions, series, int inputs, int hidden, int outputs):
        self.open(dimensions, 1)
        self.inputs, self.hidden, self.outputs = inputs, hidden, outputs
        self.windows = len(series) - inputs - outputs + 1
        self.series = new_doubles(self.memory, (len(series) + PARTS))
        memcpy(self.series, doubles(series), len(series) * sizeof(double))
        self.activations = new_doubles(self.memory, (hidden + NEURONS) * WINDOWS)
        self.forecasts = new_doubles(self.memory, (outputs + NEURONS) * WINDOWS)

    cdef double score(self, const double* weights) noexcept nogil:
        cdef const double* second = weights + (self.inputs + 1) * self.hidden
        cdef double parts[PARTS]
        cdef double error
        cdef Py_ssize_t block, start, count, width, k, t
        memset(parts, 0, sizeof(parts))
        for block in range((self.windows + WINDOWS - 1) // WINDOWS):
            start = block * WINDOWS
            count = min(<Py_ssize_t>WINDOWS, self.windows - start)
            width = padded(count, PARTS)
            _layer(weights, self.inputs, self.hidden, self.series + start, 1, self.activations, width)
            _layer(second, self.hidden, self.outputs, self.activations, width, self.forecasts, width)
            for k in range(self.outputs):
                for t in range(count):
                    error = self.forecasts[k * width + t] - self.series[start + self.inputs + k + t]
                    parts[t & (PARTS - 1)] += error * error
        return sqrt(sum_parts(parts)) / (self.windows * self.outputs)
