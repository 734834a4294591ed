"""Risks estimated from features and outcomes, with their uncertainty."""
