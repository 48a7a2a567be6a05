"""Job shop methods without a network: dispatching rules, a lower bound, tabu search and an exact solver."""
