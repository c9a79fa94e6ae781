"""`WordCTC`, its words and rows, and the model folder."""
