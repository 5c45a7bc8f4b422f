"""What each loop hands its learner: rollouts, transitions, or whole episodes."""
