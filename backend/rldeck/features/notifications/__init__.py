"""Telling the operator's receivers when work ends or first fails."""
