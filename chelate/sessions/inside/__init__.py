"""Code that runs in the user's interpreter, which has ipykernel but not Chelate.

Each module stands alone, and keeps to what Python 3.8 understands.
"""
