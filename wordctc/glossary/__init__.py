"""Making a word list from documents and from corrected transcripts, and measuring what it does."""
