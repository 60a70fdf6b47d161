"""From those trees to steps, with their phases, layers and collectives."""
