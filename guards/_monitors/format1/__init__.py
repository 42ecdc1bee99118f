"""Monitors of format 1, whose heads are arrays that numpy runs. They are served, and no longer trained."""
