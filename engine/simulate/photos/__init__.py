"""Pictures of simulated trees. Layers are rendered once, as amounts of each material, and coloured afresh each time."""
