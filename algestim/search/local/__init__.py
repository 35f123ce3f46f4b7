"""Climbs from given points. They find modes, and show nothing about any other."""
