"""The table, the plot and the rounds of each sweep."""
