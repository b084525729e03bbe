"""What can be done to a goal. Each step checks all that it is given, since its caller is not trusted."""
