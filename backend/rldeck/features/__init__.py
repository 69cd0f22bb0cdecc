"""What the product does, a folder each. `router.py` is a feature's HTTP, and `service.py` is what it does."""
