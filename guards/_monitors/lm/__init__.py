"""turngate on a causal language model, which needs torch to serve."""
