"""The door: brings a user's model, graph and targets into the one form that the engine works on."""
