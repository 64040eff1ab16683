"""The native engine: Newton's method on the Laplace approximation, with exact gradients."""
