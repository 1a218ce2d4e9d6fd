"""What the tests share: packet builders, test plugins and the places of public data."""
