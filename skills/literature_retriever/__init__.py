"""Searches arXiv and Crossref, and gives the results as JSON and BibTeX."""
