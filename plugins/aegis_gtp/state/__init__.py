"""What the network has set up, and the doubts that packets raise against it."""
