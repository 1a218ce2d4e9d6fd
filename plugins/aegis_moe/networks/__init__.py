"""The torch modules. The experts import them late, so that they can be listed without torch."""
