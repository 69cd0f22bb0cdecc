"""How fast and how well rldeck trains, beside its peers."""
