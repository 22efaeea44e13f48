"""One module a command. Each defines `command`, and imports anything heavy only when it runs."""
