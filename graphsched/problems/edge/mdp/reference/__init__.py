"""The reference tier of the edge problem: the game as it was first posed, with flat observations."""
