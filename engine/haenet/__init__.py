"""HAE-Net: hierarchical panoptic segmentation of orchard scans."""
