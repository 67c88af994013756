"""What a model is: its layers, what it takes, what it gives, and its file."""
