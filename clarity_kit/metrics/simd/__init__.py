"""Vector machinery for Numba kernels. Nothing here knows about hearing.

A `Lanes` value is 16 numbers with ordinary arithmetic. LLVM maps it to whatever the processor
has: one AVX-512 register, two of AVX2, or four of SSE or NEON.
"""
