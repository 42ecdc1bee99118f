"""Ordinary users of a campaign's target, after SPASM (arXiv 2604.09212)."""
