"""What the user asked for. It loads no numeric library, so that `--help` is quick."""
