"""What a model of choice is, and the parts that models are made of."""
