"""The Python twins of the commands. They return data and print nothing."""
