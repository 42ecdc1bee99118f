"""Labels for recorded dialogues, from a campaign's judges and from a person."""
