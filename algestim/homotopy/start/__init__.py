"""Start systems, and the choice between them."""
