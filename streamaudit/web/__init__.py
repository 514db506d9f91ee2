"""What streamaudit serves over HTTP."""
