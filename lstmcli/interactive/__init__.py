"""The full-screen views, which take the mouse and the keys."""
