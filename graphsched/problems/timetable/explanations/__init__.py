"""The words of the checker's messages, and what is plainly impossible in a registrar's tables."""
