"""How much blur each way of fetching tiles leaves, in real Chromium over a shaped link."""
