"""The views, records and files of the commands that read a page."""
