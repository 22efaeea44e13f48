"""Import, validation, splitting and export of labelled datasets."""
