"""From the points that engines propose to roots of the exact system."""
