"""The HTTP server: the app factory, its guards and errors, the event stream and the dashboard's files."""
