"""The networks on the compiled kernels, for MLP policies on a CPU. This package never imports torch."""
