"""Games, road networks and prices as files."""
