"""One section of a report in each file."""
