__version__ = "0.1.0"
API_VERSION = 1  # of the plugin contracts
