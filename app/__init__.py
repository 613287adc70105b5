"""The Foreslide service: command line, sockets, slides and trace files."""
