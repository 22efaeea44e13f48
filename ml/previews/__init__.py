"""Previews of labelled frames: thumbnails with mask layers, for browsing on the site."""
