"""A file for each method, their contract, and the fitted model that wraps any of them."""
