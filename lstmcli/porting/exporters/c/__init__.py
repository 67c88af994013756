"""A model as C. `export.py` fills `templates/` with the functions that the layers write."""
