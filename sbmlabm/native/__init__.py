"""What all native code stands on: its memory layout, the little language that it is written in, and its compiler."""
