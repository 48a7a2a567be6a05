"""Static games whose payoffs come from an evaluator: running it, recording it, and checking equilibria."""
