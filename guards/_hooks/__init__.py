"""What the hooks for agent frameworks share, and each framework's messages."""
