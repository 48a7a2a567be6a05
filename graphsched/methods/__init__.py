"""What joins a problem to a network at solve time."""
