"""report.pdf: one page for a busy surgeon, and then the details."""
