"""What a photo shows, judged before anything is measured in it: its light, its focus, and any writing."""
