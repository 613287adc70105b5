"""The two WebSockets, for predictions and for tiles, and the limits that they share."""
