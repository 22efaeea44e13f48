"""Finds what may identify a patient in a frame, and hides it before the frame is stored, drawn or sent."""
