"""One module per command. Each defines `command`, and delays heavy imports until it runs."""
