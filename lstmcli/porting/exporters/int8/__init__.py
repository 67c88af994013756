"""A model in integers: its layers, how they are made, and the data that set their ranges."""
