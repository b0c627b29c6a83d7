"""wirelex: an intrusion detector that reads network flows as language."""
