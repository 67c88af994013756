"""Views: values in, Rich renderables or pictures out."""
