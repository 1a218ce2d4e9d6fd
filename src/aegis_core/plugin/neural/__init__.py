"""What experts built on torch share. Importing this package does not import torch."""
