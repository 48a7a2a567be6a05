"""Encoders, heads, the policy that joins them, and model files."""
