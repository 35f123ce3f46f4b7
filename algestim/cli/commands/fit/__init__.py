"""The models of `algestim fit`."""
