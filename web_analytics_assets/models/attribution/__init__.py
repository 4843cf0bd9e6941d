"""Credit for orders among the sessions before them, and the ad spend of campaigns."""
