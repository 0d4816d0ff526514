"""The result for one image or mask, and the steps that join segmentation to geometry."""
