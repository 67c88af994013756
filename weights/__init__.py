"""The bundled models. README.md beside this file is their model card."""
