"""Pointers into NumPy arrays, whose lifetime Python manages."""

cimport numpy as cnp

cnp.import_array()


cdef void* allocate(list owner, Py_ssize_t size) except NULL:
    """Zeroed bytes that live as long as `owner`, on cache lines of their own."""
    cdef cnp.npy_intp padded = size + 128
    array = cnp.PyArray_ZEROS(1, &padded, cnp.NPY_UINT8, 0)
    owner.append(array)
    return <void*>((<size_t>cnp.PyArray_DATA(array) + 63) & ~<size_t>63)


cdef void* address(object array) except NULL:
    """The data of a C-contiguous array, which the caller keeps alive."""
    if not (cnp.PyArray_Check(array) and cnp.PyArray_IS_C_CONTIGUOUS(array)):
        raise TypeError("expected a C-contiguous NumPy array")
    return cnp.PyArray_DATA(array)


cdef double* doubles(object array) except NULL:
    """The same, for an array of float64."""
    cdef void* data = address(array)
    if cnp.PyArray_TYPE(array) != cnp.NPY_FLOAT64:
        raise TypeError("expected an array of float64")
    return <double*>data
