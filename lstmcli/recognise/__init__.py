"""From crops to the likeliest transcripts. Nothing here decides how far to trust them."""
