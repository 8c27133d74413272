"""From a table to the rows that a model uses, and the roles of its columns."""
