"""What comes in from other tools and scripts, and what goes out to them."""
