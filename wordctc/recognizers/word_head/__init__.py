"""The word head's search: its lattice, rescoring, the beam and n-gram models."""
