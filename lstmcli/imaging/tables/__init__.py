"""From a page to its grids, and from a grid to the writing of each cell."""
