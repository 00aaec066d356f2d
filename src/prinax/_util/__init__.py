"""What any program needs: threads, memory, files and words."""
