"""From an image to a result: the verdict, batches and scoring."""
