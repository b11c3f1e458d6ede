"""Maps of the agents in their space, at one time or as a film."""
