"""The kinds of standard error, one class each. `kinds` lists them."""
