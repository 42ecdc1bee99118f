"""Trains an attacker against a campaign's target, by reinforcement learning."""
