"""Training on raw signals: a front end that counts events, and a network behind it."""
