"""Rule packs: finding, opening, installing and testing them."""
