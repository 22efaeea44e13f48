"""Teams, users, and the gate between teams."""
