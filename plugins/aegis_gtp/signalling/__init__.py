"""Read GTPv1-C, GTPv2-C and PFCP into one kind of record."""
