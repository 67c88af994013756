"""From a page to its regions, and to a crop of each. Nothing here knows what the writing says."""
