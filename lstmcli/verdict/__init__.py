"""From transcripts and their context to a status and its reasons. No other code sets a status."""
