"""From a screen capture to a mask: the scan area, calipers and text, and the network."""
