"""What takes up the disk, letting old checkpoints go, and backups."""
