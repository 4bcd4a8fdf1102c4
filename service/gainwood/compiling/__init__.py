"""How numba compiles and caches the kernels. All that relies on numba's internals is here."""
