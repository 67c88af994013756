"""Generated pens, papers and writing, in NumPy and Pillow."""
