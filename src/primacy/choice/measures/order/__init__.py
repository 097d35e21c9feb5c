"""Does it matter which of an option's first two outcomes came first?"""
