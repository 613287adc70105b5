"""How `foreslide serve` runs the app on several cores.

`supervisor` listens, starts the workers and replaces those that die. Tile workers accept every
connection, and `hand_over` passes each WebSocket to the least busy worker of the right kind.
Workers read each other's state in `roster`, and send each other requests through `mailbox`.
"""
