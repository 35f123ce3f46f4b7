"""Run an external engine, and check what it proposes."""
