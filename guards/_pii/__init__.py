"""The `pii` guard: a file for each kind of personal data, and the search that joins them."""
