"""Policies cloned from demonstrations, and their life in Gymnasium."""
