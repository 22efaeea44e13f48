"""Uploads that go on where they stopped, by the tus 1.0 protocol."""
