"""The API and pages that upload, analyse, list and show cases. They combine cases, models and reviews."""
