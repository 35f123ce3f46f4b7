"""What the ends of the climbs mean: an estimate, a ridge, or no maximum."""
