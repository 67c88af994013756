"""Keras files. Start at `keras_file.py`."""
