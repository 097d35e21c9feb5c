"""What happens to a learner between its compiled steps."""
