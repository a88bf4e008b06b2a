"""Sweeps over the parameters of steps: their design, their trials and one attempt at them."""
