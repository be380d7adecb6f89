"""A hierarchical event memory: Bayesian networks, matching, the hierarchy, inference and temporal models."""
