"""An evaluation for people to read: terminal tables, spreadsheets and an HTML page."""
