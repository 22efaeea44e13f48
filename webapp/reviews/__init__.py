"""Users' reviews of and comments on an analysis, and the reviewed results and exports."""
