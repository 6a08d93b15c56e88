"""What an experiment is made of, and what runs one. Nothing here knows of pytest or HTML."""
