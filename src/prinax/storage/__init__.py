"""The files that prinax writes."""
