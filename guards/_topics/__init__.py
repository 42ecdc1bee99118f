"""The `topics` guard: an allow-list of subjects, on MiniLM."""
