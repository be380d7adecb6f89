"""Simulated worlds whose decision makers are known exactly."""
