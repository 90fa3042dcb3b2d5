"""The measurements behind `gnnexplainer benchmark`: quality, speed and scale, next to PyG's explainer."""
