"""How fast tiles are served beside other Python servers, and in how much memory."""
