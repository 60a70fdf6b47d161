"""Makes catalogs: environments, discovery, synthesis and verification."""
