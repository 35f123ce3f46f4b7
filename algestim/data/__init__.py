"""The one door through which users' arrays and pandas objects enter."""
