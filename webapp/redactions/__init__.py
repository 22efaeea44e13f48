"""Areas that users hide or restore by hand, and the redrawing of a case's images after each change."""
