"""The HTTP server: the app, its guards, the event stream, what routers share, and the launcher."""
