"""Teams, users, roles, API tokens and logins."""
