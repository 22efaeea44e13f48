"""What users hide or restore by hand, and the redrawing of a case's pictures that follows."""
