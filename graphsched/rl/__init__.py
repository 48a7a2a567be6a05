"""Reinforcement learning: rollouts, minibatches, advantages, and the learners with their interface."""
