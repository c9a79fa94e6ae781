"""Keywords learned from untranscribed speech and the photos that it describes."""
