"""Assembles the manuscripts and the gates' reports into LaTeX, Word or slides."""
