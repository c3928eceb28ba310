cdef extern from *:
    # Marks a function whose callers pass constants, so that each gets a loop without branches.
    ctypedef void template "__attribute__((always_inline)) void"
