"""What every layer needs to run: compiled kernels, threads, progress, files and optional extras."""

import algestim.runtime.forking  # noqa: F401
