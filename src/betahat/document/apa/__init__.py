"""Tables and results in APA style."""
