"""Questions asked of methods and of fitted models."""
