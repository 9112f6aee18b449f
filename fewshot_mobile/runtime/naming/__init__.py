"""Names the thing in a photo: a glance at all of it, a closer look at the likeliest place, and a verdict."""
