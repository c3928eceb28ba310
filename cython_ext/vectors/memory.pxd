# Kernels work on plain pointers into NumPy arrays. Typed memoryviews would triple the build time.

cdef void* allocate(list owner, Py_ssize_t size) except NULL
cdef double* doubles(object array) except NULL
cdef void* address(object array) except NULL


cdef inline double* new_doubles(list owner, Py_ssize_t count) except NULL:
    return <double*>allocate(owner, count * sizeof(double))
