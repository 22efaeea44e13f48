"""Changes to a training frame. Each takes a scene and a random generator, and alters the scene in place."""
