"""The steps that each command gives to the pipeline."""
