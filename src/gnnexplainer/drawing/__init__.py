"""What to draw of a result, and where. Plots and the report both paint these scenes."""
