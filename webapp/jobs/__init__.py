"""Work for the workers. The row is the truth; a message only wakes a worker."""
