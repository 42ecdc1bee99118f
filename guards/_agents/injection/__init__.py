"""The `injection` guard: instructions planted in tool results and retrieved text."""
