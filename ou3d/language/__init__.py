"""Classes, and what is known about the words that name them."""
