"""From what a user names to data: paths, pictures, sequences and labelled sets."""
