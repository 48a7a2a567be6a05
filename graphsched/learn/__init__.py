"""Rollouts, PPO and the training loop."""
