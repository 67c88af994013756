"""A form: where its fields are on a page, and where a stack of pages shows them to be."""
