"""The formats of other imitation-learning tools, read without those tools and without running anything in them."""
