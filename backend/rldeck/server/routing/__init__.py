"""What every feature's router needs from HTTP: its dependencies, errors, pages and downloads."""
