"""Small pictures of labelled frames, with their masks as layers, for a browser to page through."""
