"""Rollouts, PPO, the DDPG family and the training loop."""
