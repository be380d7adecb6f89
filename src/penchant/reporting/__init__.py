"""The report: its figures, its plots, and the page that holds them."""
