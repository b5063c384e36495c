"""What all long work needs, whatever it is about. Nothing here knows of agents."""
