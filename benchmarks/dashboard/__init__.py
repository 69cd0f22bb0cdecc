"""How quickly the dashboard shows things, and what a tab holds, in a real Chromium."""
