"""The report: its words, its page, and the data that the page explores."""
